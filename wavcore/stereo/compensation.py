"""Disparity compensation: the left view, resampled onto the right one."""

import numpy as np

from wavcore.kernels import Array, kernel


def compensate(left: Array, disparity: Array, origin: int = 0) -> Array:
    """left(origin + x + u(x)) by linear interpolation, for the rows and columns of `disparity`.

    Beyond its edges the left view is mirrored. Repeating the edge instead would paint streaks,
    whose zero coefficients distort every fit.
    """
    warped = np.empty(disparity.shape, np.float32)
    _warp(left, disparity, origin, warped)
    return warped


@kernel
def _warp(left: Array, disparity: Array, origin: int, warped: Array) -> None:
    f32, width = np.float32, warped.shape[1]
    last = f32(left.shape[1] - 1)
    columns, shares = np.empty(width, np.uint32), np.empty(width, f32)
    for y in range(len(warped)):
        row, shifts, target = left[y], disparity[y], warped[y]
        for x in range(width):
            position = max(last - abs(last - abs(f32(np.int32(origin + x)) + shifts[x])), f32(0))
            column = min(np.floor(position), last - f32(1))
            columns[x], shares[x] = np.int32(column), position - column
        for x in range(width):
            a, b = row[columns[x]], row[np.uint32(columns[x] + 1)]
            target[x] = a + shares[x] * (b - a)
