"""The census transform: each pixel's order among its neighbours, which gain and offset do not change."""

import numpy as np

from wavcore.kernels import Array, kernel

PLANES = 3
_RADIUS = 2
_SQUARE = np.mgrid[: 2 * _RADIUS + 1, : 2 * _RADIUS + 1].reshape(2, -1).T
_NEIGHBOURS = np.delete(_SQUARE, len(_SQUARE) // 2, axis=0).reshape(PLANES, 8, 2).copy()


def census(image: Array, border: int = 0) -> Array:
    """24 bits per pixel, as bytes of shape (height, PLANES, width), with `border` zeros either side."""
    codes = np.zeros((image.shape[0], PLANES, image.shape[1] + 2 * border), np.uint8)
    _census(np.pad(image, _RADIUS, mode="reflect"), _NEIGHBOURS, border, codes)
    return codes


@kernel
def _census(padded: Array, neighbours: Array, border: int, codes: Array) -> None:
    width = codes.shape[2] - 2 * border
    bits = np.empty(width, np.int32)
    for y in range(len(codes)):
        centre = padded[y + _RADIUS, _RADIUS:]
        for plane in range(PLANES):
            for first in range(0, 8, 4):
                at = neighbours[plane, first:]
                a, b = padded[y + at[0, 0], at[0, 1] :], padded[y + at[1, 0], at[1, 1] :]
                c, d = padded[y + at[2, 0], at[2, 1] :], padded[y + at[3, 0], at[3, 1] :]
                for x in range(width):
                    v = centre[x]
                    bits[x] = bits[x] << 4 | (a[x] < v) << 3 | (b[x] < v) << 2 | (c[x] < v) << 1 | (d[x] < v)
            target = codes[y, plane, border:]
            for x in range(width):
                target[x] = bits[x]
