"""Where a tile is lighter and darker than its surroundings, by which the very same ground is known.

It takes a bit for each of 64 x 64 spots. Correlation with a query peaks where the two lie on one another.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from wavcore.kernels import Array

SIDE = 64
type Pose = tuple[float, float]
"""Degrees by which to turn a query, and a factor by which to enlarge it."""
UPRIGHT: list[Pose] = [(0, 1)]
OTHER_POSES: list[Pose] = [
    *((angle, 1) for angle in range(5, 360, 5)),
    *((0, 2 ** (step / 9)) for step in range(-9, 10) if step),
]
"""Turned or rescaled. Both at once would take fifteen times as long."""

_SURROUNDINGS, _CONTRAST = 1.2, 2.0  # the deviations of Gaussian windows, in spots
_CHANCE = 0.01  # that any peak of unrelated pictures counts as the same ground


def layout(grey: Array) -> Array:
    """Eight bits to a number."""
    return np.packbits(_detail(cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA)) > 0)


def evidence(layouts: Array, grey: Array, tile: int, poses: Sequence[Pose]) -> Array:
    """For each tile, by how many deviations its best peak stands above what chance would give.

    `grey` is the query, at the resolution of tiles that are `tile` pixels wide.
    """
    from scipy.fft import irfft2, rfft2

    bits = np.unpackbits(layouts.astype(np.uint8), axis=-1).reshape(-1, SIDE, SIDE)
    theirs = _evened(rfft2(bits - bits.mean(axis=(1, 2), keepdims=True, dtype=np.float32)))
    own = _evened(rfft2(np.array(_posed(grey, SIDE / tile, poses)))).conj()
    peaks = np.zeros((len(poses), len(bits)), np.float32)
    for pose, spectrum in enumerate(own):
        products = irfft2(theirs * spectrum, (SIDE, SIDE)).reshape(len(bits), -1)
        peaks[pose] = products.max(axis=1) * SIDE / np.sqrt(np.einsum("ij,ij->i", products, products) + 1e-12)
    return peaks.max(axis=0) - np.sqrt(2 * np.log(peaks.size * SIDE**2 / _CHANCE), dtype=np.float32)


def _posed(grey: Array, gain: float, poses: Sequence[Pose]) -> list[Array]:
    """The middle of the query in each pose, with zeros around it."""
    details = {}
    for zoom in {zoom for _, zoom in poses}:
        size = [max(round(side * gain * zoom), 2) for side in grey.shape[::-1]]
        details[zoom] = _detail(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))
    posed = []
    for angle, zoom in poses:
        x, y = (side // 2 for side in details[zoom].shape[::-1])
        turn = cv2.getRotationMatrix2D((x, y), angle, 1) + np.array(
            [[0, 0, SIDE // 2 - x], [0, 0, SIDE // 2 - y]]
        )
        posed.append(cv2.warpAffine(details[zoom], turn, (SIDE, SIDE)))
    return posed


def _detail(picture: Array) -> Array:
    detail = picture - cv2.GaussianBlur(picture, (0, 0), _SURROUNDINGS)
    return detail / np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), _CONTRAST) + 4)


def _evened(spectra: Array) -> Array:
    """Half whitened, or a straight road would match every other."""
    sizes = np.abs(spectra)
    return spectra / np.sqrt(sizes + 0.3 * sizes.mean(axis=(1, 2), keepdims=True) + 1e-9)
