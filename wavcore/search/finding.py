"""From the signatures of some examples to their hits, one for each place."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Signatures
from wavcore.search.hits import Hit, hits_at
from wavcore.search.overlaps import by_place
from wavcore.search.rankings import Distances, Ranking, Search
from wavcore.settings import Settings
from wavcore.store.snapshots import Snapshot

_DEEPER = 4


class Finder:
    """For one set of examples, of which the first few are `wanted`, and among the tiles `allowed`."""

    def __init__(
        self,
        snapshot: Snapshot,
        search: Search,
        signatures: Signatures,
        wanted: int,
        allowed: Array | None,
        rerank: bool,
    ) -> None:
        self._snapshot, self._search, self._signatures = snapshot, search, signatures
        self._wanted, self._allowed, self._rerank = wanted, allowed, rerank
        self._measured: tuple[Ranking, Distances] | None = None

    def tiles(self, count: int) -> list[Hit]:
        """The best, however they overlap."""
        rows, distances = self._ranked(count, count)
        return hits_at(self._snapshot, rows, distances.tolist())

    def places(self, count: int, settings: Settings) -> list[Hit]:
        """The best tile of each, with the others folded into it."""
        # Enough, were each to hide all the tiles around it. Copies and other dates may call for more.
        depth = count * math.ceil(2 * settings.tile / settings.stride) ** 2
        sure = min(depth, 8 * count)
        while True:
            rows, distances = self._ranked(depth, sure)
            places = by_place(self._snapshot, rows, count)
            shown = np.concatenate([np.empty(0, int), *places])
            if len(shown) < len(rows) or len(rows) < sure:  # a further place has begun, or no tile is left
                break
            depth, sure = _DEEPER * depth, _DEEPER * sure
        hits = iter(hits_at(self._snapshot, rows[shown], distances[shown].tolist()))
        return [replace(next(hits), folded=[*islice(hits, len(place) - 1)]) for place in places]

    def _ranked(self, depth: int, sure: int) -> tuple[Array, Array]:
        """The rows and distances of up to `depth` tiles. An index is asked to vouch for the first `sure`."""
        wanted = {name: each[: self._wanted] for name, each in self._signatures.items()}
        ranking = self._search.near(wanted, sure, self._allowed)
        if not self._measured or self._measured[0] is not ranking:
            self._measured = ranking, ranking.distances(self._signatures, self._rerank).combined(self._wanted)
        distances = self._measured[1]
        order = ranking.order(distances, depth, self._allowed)
        return ranking.rows[order], distances.plain[order]
