"""Two ways to name a tile.

Its *id* is given once and lasts. Its *row* counts the tiles of one snapshot from 0, scene by scene in
order of their ids, and so does not depend on the order in which they were added.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from wavcore.kernels import Array
from wavcore.store.records import ListedSegment


class Numbering:
    def __init__(self, first_ids: Array, counts: Array, segments: Sequence[ListedSegment]) -> None:
        """The first two are by scene."""
        self.first_rows = np.concatenate([[0], np.cumsum(counts)]).astype(int)
        self.count = int(self.first_rows[-1])
        self._shifts = first_ids - self.first_rows[:-1]
        by_id = np.flatnonzero(counts)[np.argsort(first_ids[counts > 0])]
        self._first_ids, self._shifts_by_id = first_ids[by_id], self._shifts[by_id]
        ranges = [(0, -1, 0)]  # the first id of each, its segment, and its first row there
        self.stored = 0
        """With the retired tiles."""
        for number, segment in enumerate(segments):
            before = self.stored
            for start, stop in segment.ids:
                ranges.append((start, number, self.stored - before))
                self.stored += stop - start
        self._ranges = np.array(sorted(ranges)).T

    def scenes(self, rows: Array) -> Array:
        return np.searchsorted(self.first_rows, rows, "right") - 1

    def ids(self, rows: Array) -> Array:
        return rows + self._shifts[self.scenes(rows)]

    def rows(self, ids: Array) -> Array:
        """Of tiles that are not retired."""
        return ids - self._shifts_by_id[np.searchsorted(self._first_ids, ids, "right") - 1]

    def in_segments(self, rows: Array) -> Iterator[tuple[int, Array, Array]]:
        """For each segment that has any: its number, their places among `rows`, and its own rows for them."""
        ids = self.ids(rows)
        starts, segments, offsets = self._ranges[:, np.searchsorted(self._ranges[0], ids, "right") - 1]
        for segment in np.flatnonzero(np.bincount(segments)).tolist():
            places = np.flatnonzero(segments == segment)
            yield segment, places, (ids - starts + offsets)[places]

    def by_id(self, by_row: Array, size: int) -> Array:
        """A mask of rows, as one of the first `size` ids."""
        mask = np.zeros(size, bool)
        firsts = np.flatnonzero(
            np.diff(self._shifts, prepend=self._shifts[:1] - 1)
        )  # scenes that start a run
        bounds = [*self.first_rows[firsts].tolist(), self.count]
        for shift, start, stop in zip(self._shifts[firsts].tolist(), bounds, bounds[1:], strict=False):
            mask[start + shift : stop + shift] = by_row[start:stop]
        return mask
