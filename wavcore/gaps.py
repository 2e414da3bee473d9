"""Pixels with no data, which a plane holds as NaN."""

import numpy as np

from wavcore.kernels import Array, inner, kernel


def mostly_data(plane: Array) -> bool:
    """Whether a tile is worth indexing."""
    return bool(2 * np.count_nonzero(np.isnan(plane)) <= plane.size)


def fill_gaps(plane: Array) -> Array:
    """Mirror the nearest data into each gap, which continues a texture where a constant would add an edge."""
    return filled(plane, np.isnan(plane))


def filled(plane: Array, gaps: Array) -> Array:
    """As `fill_gaps`, where those are known."""
    if not gaps.any():
        return plane
    plane = plane.astype(np.float32, "C")
    np.copyto(plane, 0, where=gaps)
    mirror_into(plane, np.ascontiguousarray(gaps))
    return plane


@kernel
def mirror_into(plane: Array, gaps: Array) -> None:
    """As `fill_gaps`, in place, for gaps given by a mask."""
    empty_rows = np.array([_any(gaps[y]) and not _fill_line(plane[y], gaps[y]) for y in range(len(plane))])
    _fill_line(plane, empty_rows)


@inner
def _any(flags: Array) -> bool:
    found = False
    for i in range(len(flags)):
        found |= flags[i]
    return found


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
