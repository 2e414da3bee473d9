"""Disparity compensation: the left view, resampled onto the right one."""

import numpy as np

from wavcore.kernels import Array, kernel
from wavcore.stereo.pyramid import halve
from wavcore.transforms import Subbands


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


def warp_subbands(left: Subbands, shifts: Array) -> Subbands:
    """Compensate each subband by whole coefficients. `shifts` is (2, tiles, height, width): x, then y."""
    warped = []
    for step, band in zip(left.spacings, left.bands, strict=True):
        tiles, height, width = band.shape
        across, down = np.rint(shifts[..., ::step, ::step][..., :height, :width] / step).astype(np.intp)
        y, x = np.ogrid[:height, :width]
        rows, columns = (y + down).clip(0, height - 1), (x + across).clip(0, width - 1)
        warped.append(band[np.arange(tiles)[:, None, None], rows, columns])
    return Subbands.from_bands(warped)


def visible_coefficients(occluded: Array, like: Subbands) -> Subbands:
    """1 for each coefficient whose cell is no more than half occluded, else 0."""
    shares, visible = {1: occluded.astype(np.float32)}, []
    for step, (height, width) in zip(like.spacings, like.shapes, strict=True):
        if step not in shares:
            shares[step] = np.stack([halve(tile) for tile in shares[step // 2]])
        visible.append((shares[step][:, :height, :width] <= 0.5).astype(np.float32))
    return Subbands.from_bands(visible)
