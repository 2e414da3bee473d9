"""Pixels with no data, which a grey plane holds as NaN."""

import numpy as np

from wavcore.kernels import Array


def mostly_data(plane: Array) -> bool:
    """Whether a tile is worth indexing."""
    return bool(2 * np.count_nonzero(np.isnan(plane)) <= plane.size)


def fill_gaps(plane: Array) -> Array:
    """Mirror the nearest data into each gap, which continues a texture where a constant would add an edge."""
    if not np.isnan(plane).any():
        return plane
    filled = plane.copy()
    _fill_rows(filled)
    _fill_rows(filled.T)
    return np.nan_to_num(filled, copy=False)


def _fill_rows(plane: Array) -> None:
    gaps, width = np.isnan(plane), plane.shape[1]
    rows = np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1))
    gaps, columns = gaps[rows], np.arange(width, dtype=np.int32)
    before = np.maximum.accumulate(np.where(gaps, -width, columns), axis=1)
    after = np.minimum.accumulate(np.where(gaps, 2 * width, columns)[:, ::-1], axis=1)[:, ::-1]
    y, x = np.nonzero(gaps)
    nearest = np.where(x - before[y, x] <= after[y, x] - x, before[y, x], after[y, x])
    mirrored = (2 * nearest - x).clip(0, width - 1)
    plane[rows[y], x] = plane[rows[y], np.where(gaps[y, mirrored], nearest, mirrored)]
