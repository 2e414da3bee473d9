"""One method's ranking of a snapshot's tiles. Queries and evaluation both take it."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Method, Signatures, sketches
from wavcore.metrics.combining import combine
from wavcore.metrics.diffusion import SHORTLIST, diffuse
from wavcore.metrics.ranking import Ranker
from wavcore.search.candidates import Index
from wavcore.store.snapshots import ROWS_AT_ONCE, Snapshot, in_parts


class Distances(NamedTuple):
    """From some queries, in rows, or from one."""

    plain: Array
    """How alike a query and a tile are, by those two alone. Only these are ever reported."""
    keys: Array
    """What the tiles are ordered by: the same, or after diffusion."""
    second: Array | None
    """Those of a method that re-ranks by another term."""

    def of(self, query: int) -> Distances:
        return self._each(lambda rows: rows[query])

    def combined(self, wanted: int) -> Distances:
        """For examples of which the first few are wanted."""
        return self._each(lambda rows: combine(rows[:wanted], rows[wanted:]))

    def _each(self, change: Callable[[Array], Array]) -> Distances:
        return Distances(
            change(self.plain), change(self.keys), None if self.second is None else change(self.second)
        )


class Ranking:
    """Of some tiles, which are its items. The signatures of more than `most_held` are read for each query."""

    def __init__(self, snapshot: Snapshot, method: Method, rows: Array, most_held: int) -> None:
        self._snapshot, self.method, self.rows, self.ranker = snapshot, method, rows, Ranker(rows)
        self._held = snapshot.signatures_at(method, rows) if len(rows) <= most_held else None

    def of(self, items: Array) -> dict[str, Array]:
        if self._held is None:
            return self._snapshot.signatures_at(self.method, self.rows[items])
        return {name: values[items] for name, values in self._held.items()}

    def distances(self, queries: Signatures, rerank: bool) -> Distances:
        plain = keys = self._from(queries, self.method)
        if rerank and self.method.blocks:
            keys = plain.copy()
            for row in keys:
                near = self.of(shortlist := self.ranker(row, SHORTLIST))
                row[shortlist] = diffuse(row[shortlist], self.method.distances(near, near))
        second = self.method.second
        return Distances(plain, keys, self._from(queries, second) if rerank and second else None)

    def _from(self, queries: Signatures, method: Method) -> Array:
        if self._held is not None:
            return method.distances(self._held, queries)
        return np.hstack(
            [method.distances(self.of(part), queries) for part in in_parts(np.arange(len(self.rows)))]
        )

    def order(self, distances: Distances, first: int | None = None, allowed: Array | None = None) -> Array:
        """Items for one query, best first. A filter of `allowed` rows only takes some out of that order."""
        keys, second = distances.keys, distances.second
        if allowed is not None:
            keys = np.where(allowed[self.rows], keys, np.inf)
        # The tenth that a second distance re-orders is that of all tiles, whatever the filter.
        order = self.ranker(keys, first) if second is None else self.ranker(distances.keys, then=second)
        if second is None and not np.isinf(keys[order[-1:]]).any():
            return order
        return order[np.isfinite(keys[order])][:first]


class Search:
    """By one method. It is exact unless the archive is large and the method has an index."""

    def __init__(self, snapshot: Snapshot, method: Method) -> None:
        self.method, self._snapshot = snapshot.require(method), snapshot
        self.terms, self._index = snapshot.terms_of(self.method), Index.of(snapshot, self.method)

    @cached_property
    def _whole(self) -> Ranking:
        return Ranking(self._snapshot, self.method, self._snapshot.comparable(self.method), sketches.LARGE)

    def near(self, examples: Signatures, depth: int, allowed: Array | None = None) -> Ranking:
        """With the tiles that may be among an example's first `depth`, of all and of those `allowed`."""
        if not self._index:
            return self._whole
        rows = [self._index.candidates(examples, depth)]
        if allowed is not None and np.count_nonzero(allowed) <= sketches.LARGE:
            rows.append(self._snapshot.comparable(self.method, np.flatnonzero(allowed)))
        elif allowed is not None:
            rows.append(self._index.candidates(examples, depth, allowed))
        return Ranking(self._snapshot, self.method, np.unique(np.concatenate(rows)), ROWS_AT_ONCE)

    def least_distance(self, example: Signatures) -> float:
        """From an example to the tile that is nearest to it."""
        return float(self.near(example, 1).distances(example, rerank=False).plain.min(initial=np.inf))
