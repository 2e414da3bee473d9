"""The two histograms of Feng et al. (2011), the baseline of Chaker (2016). Both are of pixels."""

import cv2
import numpy as np

from wavcore.kernels import Array

RELIEF_RANGE = 32
"""Heights further than this from the tile's mean count in the end bins."""

_REGIONS, _BINS = 4, 64
_FAINTEST_EDGE = 11
_ROOT = np.sqrt(2)
_EDGES = np.array(
    [[1, -1, 1, -1], [1, 1, -1, -1], [_ROOT, 0, 0, -_ROOT], [0, _ROOT, -_ROOT, 0], [2, -2, -2, 2]]
)
_SMOOTHING = np.array([[0.1065, 0.7870, 0.1065]])


def edge_histograms(tiles: Array) -> Array:
    """MPEG-7's: for 16 regions, the share of blocks with each of five kinds of edge."""
    count, height, width = tiles.shape
    half = max(int(np.sqrt(width * height / 1100) / 2), 1)
    tall, wide = height // _REGIONS, width // _REGIONS
    half = min(half, tall // 2, wide // 2)
    rows, columns = tall // (2 * half), wide // (2 * half)
    regions = tiles[:, : _REGIONS * tall, : _REGIONS * wide].reshape(count, _REGIONS, tall, _REGIONS, wide)
    blocks = regions.swapaxes(2, 3)[..., : 2 * half * rows, : 2 * half * columns]
    blocks = blocks.reshape(count, _REGIONS**2, rows, 2, half, columns, 2, half)
    quadrants = np.einsum("trayhbxw->trabyx", blocks).reshape(count, _REGIONS**2, -1, 4) / half**2
    strengths = np.abs(quadrants @ _EDGES.T)
    votes = np.where(strengths.max(axis=-1) >= _FAINTEST_EDGE, strengths.argmax(axis=-1), -1)
    return (votes[..., None] == np.arange(len(_EDGES))).mean(axis=2, dtype=np.float32)


def relief_histograms(heights: Array) -> Array:
    """A histogram and its Gaussian pyramid, whose L1 distance is the diffusion distance."""
    bins = ((heights + RELIEF_RANGE) * (_BINS / 2 / RELIEF_RANGE) + 0.5).clip(0, _BINS - 1).astype(np.uint8)
    levels = [np.array([np.bincount(tile.ravel(), minlength=_BINS) / tile.size for tile in bins])]
    while levels[-1].shape[1] > 1:
        levels.append(cv2.filter2D(levels[-1], -1, _SMOOTHING, borderType=cv2.BORDER_REPLICATE)[:, ::2])
    return np.hstack(levels)[:, None].astype(np.float32)


def distances(items: Array, queries: Array) -> Array:
    """L1, with a row for each query."""
    from scipy.spatial.distance import cdist  # slow to import, and few queries need it

    return cdist(queries.reshape(len(queries), -1), items.reshape(len(items), -1), "cityblock")
