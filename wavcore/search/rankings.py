"""One method's ranking of a snapshot's tiles. Queries and evaluation both take it."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Method, Signatures, sketches
from wavcore.metrics.diffusion import diffuse
from wavcore.metrics.ranking import Ranker
from wavcore.search.candidates import Index
from wavcore.search.norms import Norms
from wavcore.store.snapshots import ROWS_AT_ONCE, Snapshot, in_parts

_MOST_SHORTLISTS = 4


class Distances(NamedTuple):
    """From some queries, in rows, or from one."""

    plain: Array
    """How alike a query and a tile are, by those two alone. Only these are ever reported."""
    keys: Array
    """What the tiles are ordered by: the same, or after diffusion."""
    second: Array | None
    """Those of a method that re-ranks by another term."""

    def of(self, query: int) -> Distances:
        return Distances(
            self.plain[query], self.keys[query], None if self.second is None else self.second[query]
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
        plain = self.plain(queries)
        keys = self.diffused(plain) if rerank and self.method.blocks else plain
        return Distances(plain, keys, self.second(queries) if rerank else None)

    def plain(self, queries: Signatures) -> Array:
        return self._from(queries, self.method)

    def second(self, queries: Signatures) -> Array | None:
        return self._from(queries, second) if (second := self.method.second) else None

    def diffused(self, plain: Array) -> Array:
        keys, count = plain.copy(), len(self.rows)
        # The shortlists of many queries in a small archive repeat one another.
        is_small = count < self.method.shortlist * min(len(keys) ** 0.5, _MOST_SHORTLISTS)
        shared = self.between(np.arange(count)) if is_small else None
        for row in keys:
            shortlist = self.ranker(row, self.method.shortlist)
            between = self.between(shortlist) if shared is None else shared[shortlist][:, shortlist]
            row[shortlist] = diffuse(row[shortlist], between)
        return keys

    def between(self, items: Array) -> Array:
        """The distances of these from one another."""
        near = self.of(items)
        return self.method.distances(near, near)

    def _from(self, queries: Signatures, method: Method) -> Array:
        if self._held is not None:
            return method.distances(self._held, queries)
        return np.hstack(
            [method.distances(self.of(part), queries) for part in in_parts(np.arange(len(self.rows)))]
        )

    def order(self, distances: Distances) -> Array:
        """Items for one query, best first. One at an infinite distance is left out."""
        order = self.ranker(distances.keys, then=distances.second)
        return order[np.isfinite(distances.keys[order])]


class Search:
    """By one method. It is exact unless the archive is large and the method has an index."""

    def __init__(self, snapshot: Snapshot, method: Method) -> None:
        self.method, self._snapshot = snapshot.require(method), snapshot
        self.terms, self._index = snapshot.terms_of(self.method), Index.of(snapshot, self.method)
        self.norms = Norms(snapshot, self.method)

    @cached_property
    def _whole(self) -> Ranking:
        return Ranking(self._snapshot, self.method, self._snapshot.comparable(self.method), sketches.LARGE)

    def near(
        self,
        examples: Signatures,
        depth: int,
        allowed: Array | None = None,
        others: Callable[[int, Array | None], Array] | None = None,
    ) -> Ranking:
        """With the tiles that may be among an example's first `depth`, of all and of those `allowed`.

        `others` takes the same two, and gives more rows that a large archive's index cannot find.
        """
        if not self._index:
            return self._whole
        rows = [self._index.candidates(examples, depth)]
        if allowed is not None and np.count_nonzero(allowed) <= sketches.LARGE:
            rows.append(self._snapshot.comparable(self.method, np.flatnonzero(allowed)))
        elif allowed is not None:
            rows.append(self._index.candidates(examples, depth, allowed))
        if others:
            rows.append(self._snapshot.comparable(self.method, others(depth, allowed)))
        return self.among(np.unique(np.concatenate(rows)))

    def among(self, rows: Array) -> Ranking:
        return Ranking(self._snapshot, self.method, rows, ROWS_AT_ONCE)

    def least_distance(self, example: Signatures) -> float:
        """From an example to the tile that is nearest to it."""
        return float(self.near(example, 1).plain(example).min(initial=np.inf))
