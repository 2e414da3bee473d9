"""Pixels with no data, which a plane holds as NaN."""

import numpy as np

from wavcore.kernels import Array, kernel


def mostly_data(plane: Array) -> bool:
    """Whether a tile is worth indexing."""
    return bool(2 * np.count_nonzero(np.isnan(plane)) <= plane.size)


def fill_gaps(plane: Array) -> Array:
    """Mirror the nearest data into each gap, which continues a texture where a constant would add an edge."""
    gaps = np.isnan(plane)
    if not gaps.any():
        return plane
    filled = np.where(gaps, np.float32(0), plane).astype(np.float32, "C", copy=False)
    _fill(filled, np.ascontiguousarray(gaps))
    return filled


@kernel
def _fill(plane: Array, gaps: Array) -> None:
    empty_rows = np.array([not _fill_line(plane[y], gaps[y]) for y in range(len(plane))])
    _fill_line(plane, empty_rows)


@kernel
def _fill_line(line: Array, gaps: Array) -> bool:
    """Fill along the first axis; returns whether there was anything to fill from."""
    length, start = len(line), 0
    while start < length:
        stop = start
        while stop < length and gaps[stop]:
            stop += 1
        if stop - start == length:
            return False
        for at in range(start, stop):
            nearest = start - 1 if stop == length or (start > 0 and at - start < stop - at) else stop
            mirrored = min(max(2 * nearest - at, 0), length - 1)
            line[at] = line[nearest if gaps[mirrored] else mirrored]
        start = stop + 1
    return True
