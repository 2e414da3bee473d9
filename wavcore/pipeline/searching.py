"""One method's ranking of a snapshot's tiles. Queries and evaluation both take it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import METHODS, Method
from wavcore.pipeline import sketches
from wavcore.search import shortlists
from wavcore.search.combining import combine
from wavcore.search.diffusion import SHORTLIST, diffuse
from wavcore.search.ranking import Ranker
from wavcore.store.snapshots import Snapshot

Signatures = Mapping[str, Array]
"""By term name, as a snapshot holds them, with a row for each tile."""

_CANDIDATES = 2000  # and four times as many for a KLD, which a sketch follows less closely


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


@dataclass
class Ranking:
    """Of some tiles, which are its items. `rows` gives their places in the tile table."""

    method: Method
    rows: Array
    signatures: Signatures
    ranker: Ranker

    def of(self, items: Array | slice) -> dict[str, Array]:
        return {name: values[items] for name, values in self.signatures.items()}

    def distances(self, queries: Signatures, rerank: bool) -> Distances:
        plain = keys = self.method.distances(self.signatures, queries)
        if rerank and self.method.blocks:
            keys = plain.copy()
            for row in keys:
                near = self.of(shortlist := self.ranker(row, SHORTLIST))
                row[shortlist] = diffuse(row[shortlist], self.method.distances(near, near))
        return Distances(
            plain, keys, self.method.second_distances(self.signatures, queries) if rerank else None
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
    """The tiles that a method can compare."""

    def __init__(self, snapshot: Snapshot, method: Method) -> None:
        self.method, self._snapshot = snapshot.require(method), snapshot
        self.terms, self.rows = snapshot.terms_of(self.method), snapshot.rows(method)
        self._ranker = Ranker(len(self.rows))

    @cached_property
    def whole(self) -> Ranking:
        return self.part(slice(None))

    def part(self, items: Array | slice) -> Ranking:
        rows = self.rows[items]
        chosen = slice(None) if len(rows) == len(self._snapshot.tiles) else rows
        signatures = self._snapshot.signatures_at(self.method, chosen)
        return Ranking(self.method, rows, signatures, self._ranker.among(items))

    def near(self, examples: Signatures, k: int, allowed: Array | None = None) -> Ranking:
        """With every tile that may be among the first `k` for an example, of all and of those `allowed`."""
        indexes = self._snapshot.indexes(sketches.index_name(self.method))
        if not indexes:
            return self.whole
        count = max(_CANDIDATES * (1 if self.method.blocks else 4), 4 * k)
        found = [
            _candidates(*group, vector, count, among)
            for among in ([None] if allowed is None else [None, allowed])
            for vector in self._vectors(examples)
            for group in indexes
        ]
        wanted = np.unique(np.concatenate(found))
        items = np.searchsorted(self.rows, wanted).clip(max=len(self.rows) - 1)
        return self.part(items[self.rows[items] == wanted])

    def least_distance(self, example: Signatures) -> float:
        """From an example to the tile that is nearest to it."""
        return float(self.near(example, 1).distances(example, rerank=False).plain.min())

    def _vectors(self, examples: Signatures) -> Array:
        """Laid out as the index is, with zeros for the blocks that have no weight."""
        method = self.method
        if method.blocks:
            indexed = self._snapshot.require(METHODS[sketches.index_name(method)])
            method = replace(method, weights={term: method.weights.get(term, 0) for term in indexed.terms})
        count = len(next(iter(examples.values())))
        lacking = {
            t.name: self._snapshot.signatures(t)[[0] * count] for t in method.terms if t.name not in examples
        }
        return sketches.vectors(method, {**lacking, **examples}, slice(None), of_query=True)


def _candidates(rows: Array, index: Any, vector: Array, count: int, allowed: Array | None) -> Array:
    """About `count` of the `rows` that an index holds, the nearest among those allowed."""
    if allowed is None:
        return rows[shortlists.nearest(index, vector[None], count)]
    asked = int(count / max(allowed.mean(), 0.1))
    while asked <= 16 * count:
        near = rows[shortlists.nearest(index, vector[None], asked)]
        if 2 * allowed[near].sum() >= count:
            return near[allowed[near]]
        asked *= 4
    return rows[allowed[rows]]  # few are allowed nearby, so take them all
