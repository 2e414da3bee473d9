"""The block DCT, regrouped into subbands of the shapes that a wavelet transform gives."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from wavcore.kernels import Array
from wavcore.transforms.subbands import Subbands


def forward(tiles: Array, levels: int) -> Subbands:
    """Blocks are 2**levels a side. Tiles are mirrored to a multiple of that."""
    side = 2**levels
    padded = np.pad(tiles, [(0, 0), *((0, -length % side) for length in tiles.shape[1:])], "symmetric")
    count, rows, columns = len(tiles), padded.shape[1] // side, padded.shape[2] // side
    blocks = fft.dctn(padded.reshape(count, rows, side, columns, side), axes=(2, 4), norm="ortho")
    parts = (blocks[:, :, down, :, across] for down, across in _frequencies(levels))
    return Subbands.from_bands([part.reshape(count, rows * part.shape[2], -1) for part in parts])


def inverse(subbands: Subbands) -> Array:
    bands, levels = subbands.bands, len(subbands.shapes) // 3
    count, rows, columns = bands[-1].shape
    blocks = np.empty((count, rows, 2**levels, columns, 2**levels), subbands.values.dtype)
    for band, (down, across) in zip(bands, _frequencies(levels), strict=True):
        part = blocks[:, :, down, :, across]
        part[:] = band.reshape(part.shape)
    return fft.idctn(blocks, axes=(2, 4), norm="ortho").reshape(count, rows * 2**levels, -1)


def _frequencies(levels: int) -> Iterator[tuple[slice, slice]]:
    for size in (2**level for level in reversed(range(levels))):
        low, high = slice(size), slice(size, 2 * size)
        yield from ((low, high), (high, low), (high, high))
    yield slice(1), slice(1)
