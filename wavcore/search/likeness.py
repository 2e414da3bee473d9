"""How like a search's examples and words each tile is: its distance, its place in the order and its score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Signatures
from wavcore.metrics.combining import combine
from wavcore.metrics.feedback import approval
from wavcore.search.closer import CloserLook
from wavcore.search.rankings import Distances, Ranking, Search
from wavcore.search.words import Words
from wavcore.store.snapshots import Snapshot

NEGLIGIBLE = 1e-4
"""A distance that only the very same tile has."""

_STEEPNESS = 6  # so that keys from approval span about as much as diffused distances do
_FOR_PARTS = 2048  # of a large archive's tiles, since its index knows only whole ones


class Measured(NamedTuple):
    """Some tiles, best first."""

    rows: Array
    distances: Array
    scores: Array
    """They never rise."""

    def of(self, chosen: Array | slice) -> Measured:
        return Measured(*(each[chosen] for each in self))


@dataclass
class Likeness:
    snapshot: Snapshot
    search: Search
    signatures: Signatures
    """Of the examples, the `wanted` ones first."""
    wanted: int
    looks: Sequence[CloserLook | None]
    """For each example that came as pixels, if the method can take one."""
    words: Words | None
    rerank: bool

    def __post_init__(self) -> None:
        self._last: tuple[Ranking, Measured] | None = None
        self._are_small = [bool(look and look.is_small) for look in self.looks]
        for term in (term for term in self.search.terms if term.is_relief):
            # So little relief is mostly the matcher's error.
            self.signatures[term.name][self._are_small] = np.nan

    def best(self, depth: int, allowed: Array | None = None) -> Measured:
        """Of the tiles `allowed`. If a large archive's index finds them, it vouches for the first `depth`."""
        if any(self._are_small):
            depth = max(depth, _FOR_PARTS)
        wanted = {name: each[: self.wanted] for name, each in self.signatures.items()}
        ranking = self.search.near(wanted, depth, allowed, self.words.candidates if self.words else None)
        if not self._last or self._last[0] is not ranking:
            self._last = ranking, self._measure(ranking)
        measured = self._last[1]
        return measured if allowed is None else measured.of(allowed[measured.rows])

    def scores(self, rows: Array) -> Array:
        """Of any tiles; NaN for one that cannot be compared."""
        known, scores = self._last[1] if self._last else self.best(1), np.full(self.snapshot.count, np.nan)
        scores[known.rows] = known.scores
        if len(others := self.snapshot.comparable(self.search.method, rows[np.isnan(scores[rows])])):
            ranking = self.search.among(others)
            scores[others] = self._scores(self._plain(ranking), self._of_words(ranking))
        return scores[rows]

    def _measure(self, ranking: Ranking) -> Measured:
        plain, of_words = self._plain(ranking), self._of_words(ranking)
        distances, keys = self._joined(plain, of_words), self._keys(ranking, plain, of_words)
        second = ranking.second(self.signatures) if self.rerank and self.wanted else None
        order = ranking.order(Distances(distances, keys, None if second is None else self._joined(second)))
        # Re-ranking says which tiles are the best, and the distances say how good the best are.
        scores = np.sort(self._scores(plain, of_words))[::-1][: len(order)]
        return self._same_ground_first(Measured(ranking.rows[order], distances[order], scores))

    def _plain(self, ranking: Ranking) -> Array:
        """With a row for each example."""
        plain = ranking.plain(self.signatures)
        for row, look in zip(plain, self.looks, strict=True):
            if look and look.is_small:
                row[:] = look.with_parts(ranking.rows, row)
        return plain

    def _of_words(self, ranking: Ranking) -> Array | None:
        if not self.words:
            return None
        return self.search.norms.calibration.distances(self.words.log_odds(ranking.rows))

    def _keys(self, ranking: Ranking, plain: Array, of_words: Array | None) -> Array:
        # The links between whole tiles say little about a small part of one.
        if any(self._are_small) or not (self.rerank and ranking.method.blocks):
            return self._joined(plain, of_words)
        of_words = None if of_words is None else ranking.diffused(of_words[None])[0]
        if len(plain) < 2:
            return self._joined(ranking.diffused(plain), of_words)
        return self._joined(self._learned(ranking, plain)[None], of_words)

    def _learned(self, ranking: Ranking, plain: Array) -> Array:
        """Keys from a classifier of all the examples. A wanted tile is first; an unwanted one is out."""
        combined = self._joined(plain)
        shortlist = ranking.ranker(plain[: self.wanted].min(axis=0), ranking.method.shortlist)
        among = ranking.method.distances(self.signatures, self.signatures)
        approved = approval(plain, among, self.wanted, shortlist, ranking.between(shortlist))
        keys = np.exp(-_STEEPNESS * approved).astype(np.float32)
        return np.where((combined == 0) | np.isinf(combined), combined, keys)

    def _joined(self, rows: Array, of_words: Array | None = None) -> Array:
        """One distance from all the examples. With words, a tile must be near to both."""
        if not len(rows):
            assert of_words is not None
            return of_words
        distances = combine(rows[: self.wanted], rows[self.wanted :])
        return distances if of_words is None else np.sqrt(distances * of_words)

    def _scores(self, plain: Array, of_words: Array | None) -> Array:
        return self.search.norms.calibration.scores(self._joined(plain * self._strangeness, of_words))

    @cached_property
    def _strangeness(self) -> Array:
        return np.where(self._are_small, 1, self.search.norms.strangeness(self.signatures))[:, None]

    def _same_ground_first(self, ranked: Measured) -> Measured:
        """A lone example's own place, if the archive shows it and the example is not that very tile."""
        look = self.looks[0] if len(self.looks) == 1 and self.rerank and not self.words else None
        if not look or not len(ranked.rows) or ranked.distances[0] <= NEGLIGIBLE:
            return ranked
        found, certainty = look.same_ground(ranked.rows[np.argsort(ranked.distances, kind="stable")])
        first = [int(np.flatnonzero(ranked.rows == row)[0]) for row in found]
        moved = ranked.of(np.concatenate([first, np.delete(np.arange(len(ranked.rows)), first)]).astype(int))
        scores = ranked.scores.copy()
        scores[: len(first)] += (1 - scores[: len(first)]) * certainty
        return moved._replace(scores=scores)
