"""One method's ranking of a snapshot's tiles. Queries and evaluation both take it."""

from collections.abc import Mapping

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Method
from wavcore.search.diffusion import SHORTLIST, diffuse
from wavcore.search.examples import combine
from wavcore.search.ranking import Ranker
from wavcore.store.snapshots import Snapshot

Signatures = Mapping[str, Array]
"""By term name, as a snapshot holds them, with a row for each tile."""


class Search:
    """Items are the tiles that the method can compare; `rows` gives their places in the tile table."""

    def __init__(self, snapshot: Snapshot, method: Method) -> None:
        self.method = snapshot.require(method)
        self.rows, self.signatures = snapshot.items(method)
        self._ranker = Ranker(len(self.rows))

    def of(self, items: Array | slice) -> dict[str, Array]:
        return {name: values[items] for name, values in self.signatures.items()}

    def distances(
        self, queries: Signatures, rerank: bool, allowed: Array | None = None
    ) -> tuple[Array, Array | None]:
        """A row for each query, infinite where not `allowed`; and the method's second distances, if any."""
        distances = self.method.distances(self.signatures, queries)
        if allowed is not None:
            distances[:, ~allowed] = np.inf
        if rerank and self.method.blocks:
            for row in distances:
                shortlist = self.order(row, SHORTLIST)
                if len(shortlist):
                    near = self.of(shortlist)
                    row[shortlist] = diffuse(row[shortlist], self.method.distances(near, near))
        return distances, self.method.second_distances(self.signatures, queries) if rerank else None

    def order(self, distances: Array, first: int | None = None, then: Array | None = None) -> Array:
        """As `Ranker`, without the items at infinity."""
        if then is not None:
            then = np.where(np.isinf(distances), np.inf, then)
        order = self._ranker(distances, first, then)
        return order[np.isfinite(distances[order])]

    def nearest(
        self, examples: Signatures, wanted: int, k: int, rerank: bool, allowed: Array | None
    ) -> tuple[Array, Array]:
        """The first `k` items and every item's distance, for examples of which the first few are wanted."""
        distances, then = (
            None if rows is None else combine(rows[:wanted], rows[wanted:])
            for rows in self.distances(examples, rerank, allowed)
        )
        assert distances is not None
        return self.order(distances, k, then), distances
