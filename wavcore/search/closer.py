"""A closer look, for a query that is not cut on the archive's grid: at tiles' parts, and at their layout."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import LAYOUT, PARTS
from wavcore.models import layout, parts
from wavcore.models.fields import fine_fields
from wavcore.search.rankings import Search
from wavcore.store.snapshots import Snapshot

_SMALL = 0.4  # of a tile's area
_WHOLE_WEIGHT = 1.5  # for a query as wide as a tile, where its parts have 1
_UPRIGHT, _MOST_UPRIGHT, _POSED = 48, 512, 5  # how many tiles are tried; a smaller query gets more
_LEAST_POSED = 0.2  # of a tile's area. Less would not stand out among so many poses


@dataclass
class CloserLook:
    snapshot: Snapshot
    search: Search
    picture: Array
    """The query, in grey at the usual contrast and at the archive's resolution."""
    tile: int
    has_detail: bool
    """Whether its pixels are fine enough for parts."""

    @property
    def _share(self) -> float:
        return self.picture.size / self.tile**2

    @property
    def is_small(self) -> bool:
        return self._share <= _SMALL and self.has_detail and self.snapshot.has(PARTS)

    def with_parts(self, rows: Array, whole: Array) -> Array:
        """A small query's distances to these tiles: to their nearest parts, and less to the `whole`."""
        own, weight = self.search.norms.part_distances(rows, self._parts), _WHOLE_WEIGHT * self._share**0.5
        return np.where(np.isnan(own), whole, (own + weight * whole) / (1 + weight))

    @cached_property
    def _parts(self) -> Array:
        height, width = (parts.SHARE * self.tile / side for side in self.picture.shape)
        return parts.parts(fine_fields(self.picture), (height, width)).astype(np.float32)

    def same_ground(self, nearest: Array) -> tuple[Array, Array]:
        """Which of these rows show the query's very ground, surest first; and how surely, from 0 to 1."""
        rows = nearest[: min(round(_UPRIGHT / min(self._share, 1)), _MOST_UPRIGHT)]
        layouts = self.snapshot.signatures(LAYOUT, rows)[:, 0]
        rows, layouts = (each[~np.isnan(layouts[:, 0])] for each in (rows, layouts))
        if not len(rows):
            return rows, np.empty(0)
        evidence = layout.evidence(layouts, self.picture, self.tile, layout.UPRIGHT)
        if evidence.max() <= 0 and self._share >= _LEAST_POSED:
            evidence = layout.evidence(layouts[:_POSED], self.picture, self.tile, layout.OTHER_POSES)
        order = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > 0)]
        return rows[order], 1 - np.exp(-evidence[order].astype(float))
