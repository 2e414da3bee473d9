"""One method's ranking of a snapshot's tiles. Queries and evaluation both take it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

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


@dataclass
class Ranking:
    """Of some tiles, which are its items. `rows` gives their places in the tile table."""

    method: Method
    rows: Array
    signatures: Signatures
    ranker: Ranker

    def of(self, items: Array | slice) -> dict[str, Array]:
        return {name: values[items] for name, values in self.signatures.items()}

    def distances(
        self, queries: Signatures, rerank: bool, allowed: Array | None = None
    ) -> tuple[Array, Array | None]:
        """A row for each query, infinite where not `allowed`; and the method's second distances, if any."""
        distances = self.method.distances(self.signatures, queries)
        if allowed is not None:
            distances[:, ~allowed[self.rows]] = np.inf
        if rerank and self.method.blocks:
            for row in distances:
                if len(shortlist := self.order(row, SHORTLIST)):
                    near = self.of(shortlist)
                    row[shortlist] = diffuse(row[shortlist], self.method.distances(near, near))
        return distances, self.method.second_distances(self.signatures, queries) if rerank else None

    def order(self, distances: Array, first: int | None = None, then: Array | None = None) -> Array:
        """As `Ranker`, without the items at infinity."""
        if then is not None:
            then = np.where(np.isinf(distances), np.inf, then)
        order = self.ranker(distances, first, then)
        return order[np.isfinite(distances[order])] if np.isinf(distances[order[-1:]]).any() else order

    def combined(
        self, examples: Signatures, wanted: int, rerank: bool, allowed: Array | None
    ) -> tuple[Array, Array | None]:
        """One row of each kind of distance, for examples of which the first few are wanted."""
        distances, then = self.distances(examples, rerank, allowed)
        second = None if then is None else combine(then[:wanted], then[wanted:])
        return combine(distances[:wanted], distances[wanted:]), second


class Search:
    """The tiles that a method can compare."""

    def __init__(self, snapshot: Snapshot, method: Method) -> None:
        self.method, self._snapshot = snapshot.require(method), snapshot
        self.rows = snapshot.rows(method)
        self._ranker = Ranker(len(self.rows))

    @cached_property
    def whole(self) -> Ranking:
        return self.part(slice(None))

    def part(self, items: Array | slice) -> Ranking:
        rows = self.rows[items]
        chosen = slice(None) if len(rows) == len(self._snapshot.tiles) else rows
        stored = ((term.name, self._snapshot.signatures(term)) for term in self.method.terms)
        signatures = {name: values[chosen].astype(np.float32, copy=False) for name, values in stored}
        return Ranking(self.method, rows, signatures, self._ranker.among(items))

    def near(self, examples: Signatures, k: int, allowed: Array | None, also: Array) -> Ranking:
        """With every `allowed` tile that may be among the first `k` for an example, and the rows `also`."""
        indexes = self._snapshot.indexes(sketches.index_name(self.method))
        if not indexes:
            return self.whole
        count = max(_CANDIDATES * (1 if self.method.blocks else 4), 4 * k)
        found = [
            _candidates(*group, vector, count, allowed)
            for vector in self._vectors(examples)
            for group in indexes
        ]
        wanted = np.unique(np.concatenate([also, *found]))
        items = np.searchsorted(self.rows, wanted).clip(max=len(self.rows) - 1)
        return self.part(items[self.rows[items] == wanted])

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
