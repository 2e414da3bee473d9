"""Retrieval metrics, summed one query at a time so that blocks of queries can be scored apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wavcore.kernels import Array


@dataclass(frozen=True)
class Scores:
    """Means over the queries. `precision[n - 1]` and `recall[n - 1]` hold for the first n items."""

    queries: int
    arr: float
    anmrr: float
    """With the penalty K + 1, as in Chaker (2016)."""
    anmrr_mpeg7: float
    """With the penalty 1.25 K of MPEG-7's final form."""
    map: float
    precision: Array
    recall: Array

    @property
    def summary(self) -> dict[str, float]:
        return {"arr": self.arr, "anmrr": self.anmrr, "anmrr_mpeg7": self.anmrr_mpeg7, "map": self.map}

    def curve(self, points: int = 60) -> dict[str, list[float]]:
        """The precision-recall curve, thinned where it changes least."""
        retrieved = np.unique(np.geomspace(1, len(self.recall), points).round().astype(int))
        precision, recall = self.precision[retrieved - 1], self.recall[retrieved - 1]
        return {"retrieved": retrieved.tolist(), "precision": precision.tolist(), "recall": recall.tolist()}


class Tally:
    """Running sums for rankings of `length` items, in which no query has over `most_relevant` relevant."""

    def __init__(self, length: int, most_relevant: int) -> None:
        self._most_relevant = most_relevant
        self.queries = 0
        self._sums = np.zeros(4)
        self._hits = np.zeros((2, length))  # at each rank: counted, and as a share of their class

    def add(self, ranks: Array) -> tuple[float, float]:
        """Score one query from the ascending ranks, counted from 1, of its relevant items.

        Returns its retrieval rate and NMRR, or NaN if it has nothing to find.
        """
        relevant = len(ranks)
        if not relevant:
            return np.nan, np.nan
        cutoff, best = min(4 * relevant, 2 * self._most_relevant), (1 + relevant) / 2
        nmrr = [
            (np.where(ranks > cutoff, penalty, ranks).mean() - best) / (penalty - best)
            for penalty in (cutoff + 1, 1.25 * cutoff)
        ]
        self.queries += 1
        self._sums += [rate := (ranks <= relevant).mean(), *nmrr, (np.arange(1, relevant + 1) / ranks).mean()]
        self._hits[0, ranks - 1] += 1
        self._hits[1, ranks - 1] += 1 / relevant
        return rate, nmrr[0]

    def merge(self, other: Self) -> None:
        self.queries += other.queries
        self._sums += other._sums
        self._hits += other._hits

    def scores(self) -> Scores:
        hits, recall = self._hits.cumsum(axis=1) / self.queries
        arr, anmrr, anmrr_mpeg7, mean_precision = (self._sums / self.queries).tolist()
        precision = hits / np.arange(1, len(hits) + 1)
        return Scores(self.queries, arr, anmrr, anmrr_mpeg7, mean_precision, precision, recall)
