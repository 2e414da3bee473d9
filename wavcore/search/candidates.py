"""Asking a large archive's index for the tiles that may be nearest. Their exact distances then decide."""

import math
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Method, Signatures
from wavcore.methods.sketches import Sketch, index_name
from wavcore.store.indexes import Lists
from wavcore.store.learned import Learned
from wavcore.store.segments import Segment
from wavcore.store.snapshots import Snapshot

_FIRST_LISTS = 16
_OF_BLOCKS, _OF_DIVERGENCES = 256, 4000  # candidates; a sketch follows a KLD less closely
_WATCHED, _LEAST_GAIN = 20, 0.1  # of the best candidates, the share that the last lists must have found


class _Route(NamedTuple):
    """An example's way through the lists of one kind of tile."""

    segments: list[Lists]
    vector: Array
    order: Array

    def search(self, start: int, stop: int, count: int, bitmap: Array | None) -> tuple[Array, Array]:
        found = (lists.search(self.vector, self.order[start:stop], count, bitmap) for lists in self.segments)
        ids, keys = zip(*found, strict=True)
        return np.concatenate(ids), np.concatenate(keys)


class Index:
    """A method's lists in every segment."""

    def __init__(self, snapshot: Snapshot, learned: Learned, method: Method) -> None:
        name, self._snapshot = index_name(method), snapshot
        self._sketch, self._centres = Sketch(method, learned.indexes[name]), learned.centres(name)
        self._by_kind = defaultdict[int, list[Lists]](list)
        for segment in (each for each in snapshot.segments if isinstance(each, Segment)):
            for kind, lists in segment.lists(name).items():
                self._by_kind[kind].append(lists)

    @classmethod
    def of(cls, snapshot: Snapshot, method: Method) -> Index | None:
        if isinstance(learned := snapshot.learned, Learned) and index_name(method) in learned.indexes:
            return cls(snapshot, learned, method)
        return None

    def candidates(self, examples: Signatures, depth: int, allowed: Array | None = None) -> Array:
        """Rows that hold the first `depth` hits for each example, among those `allowed`. Some come twice."""
        bitmap, share = (
            (self._live, 1.0) if allowed is None else (self._bitmap(allowed), float(allowed.mean()))
        )
        found = [np.empty(0, int)]
        for number in range(len(next(iter(examples.values())))):
            example = {name: values[number : number + 1] for name, values in examples.items()}
            found.append(self._probe(self._routes(example), depth, bitmap, share))
        return self._snapshot.numbering.rows(np.concatenate(found))

    def _routes(self, example: Signatures) -> list[_Route]:
        routes = []
        for kind, segments in self._by_kind.items():
            if (vector := self._sketch.of_query(example, kind)) is not None:
                order = self._centres.by_nearness(vector)
                is_filled = np.any([lists.are_filled for lists in segments], axis=0)
                routes.append(_Route(segments, vector, order[is_filled[order]]))
        return routes

    def _probe(self, routes: list[_Route], depth: int, bitmap: Array | None, share: float) -> Array:
        """Tile ids. The number of lists searched doubles, on each route where that still finds better."""
        method = self._sketch.method
        count = max(_OF_BLOCKS if method.blocks else _OF_DIVERGENCES, method.shortlist, 2 * depth)
        ids, keys, watched = np.empty(0, np.int64), np.empty(0, np.float32), max(depth // 4, _WATCHED)
        start, stop = 0, math.ceil(_FIRST_LISTS / share**0.5)
        while routes:
            found = [(ids, keys), *(route.search(start, stop, count, bitmap) for route in routes)]
            ids, keys = map(np.concatenate, zip(*found, strict=True))
            best = np.argsort(keys, kind="stable")[:count]
            origins = np.repeat(np.arange(len(found)), [len(each) for each, _ in found])
            gains = np.bincount(origins[best[:watched]], minlength=len(found))[1:]
            routes = [
                route
                for route, gain in zip(routes, gains, strict=True)
                if stop < len(route.order) and (len(best) < count or gain >= _LEAST_GAIN * watched)
            ]
            ids, keys, start, stop = ids[best], keys[best], stop, 2 * stop
        return ids

    @cached_property
    def _live(self) -> Array | None:
        """None if no tile is retired."""
        numbering = self._snapshot.numbering
        return None if numbering.stored == numbering.count else self._bitmap(np.ones(numbering.count, bool))

    def _bitmap(self, allowed: Array) -> Array:
        by_id = self._snapshot.numbering.by_id(allowed, self._snapshot.contents.next_id)
        return np.packbits(by_id, bitorder="little")
