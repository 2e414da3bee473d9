"""The one ordering that queries and evaluation share."""

import math

import numpy as np

from wavcore.kernels import Array


class Ranker:
    """Orders items by distance. Ties follow one fixed shuffle, so they cannot favour a scene or a class."""

    def __init__(self, rows: Array) -> None:
        """The shuffle follows from each item's row alone, so a few items tie as they do among all."""
        mixed = rows.astype(np.uint64) + np.uint64(1)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's
            mixed *= np.uint64(factor)
            mixed ^= mixed >> np.uint64(31)
        self._shuffled = np.argsort(mixed)
        self._places = np.empty(len(rows), np.uint64)
        self._places[self._shuffled] = np.arange(len(rows))

    def __call__(self, distances: Array, first: int | None = None, then: Array | None = None) -> Array:
        """Item indices, nearest first, from non-negative float32 distances; all, or the `first` few.

        The nearest tenth are ordered by `then` if it is given.
        """
        if then is not None:
            count = math.ceil(len(distances) / 10)
            order = self(distances, first and max(first, count))
            order[:count] = order[:count][np.argsort(then[order[:count]], kind="stable")]
            return order[:first]
        # Such floats order as their bits do, so one integer sort settles distance and tie together.
        keys = np.abs(distances).view(np.uint32).astype(np.uint64) << np.uint64(32) | self._places
        if first is not None and first < len(keys):
            keys = np.partition(keys, first)[:first]
        keys.sort()
        return self._shuffled[keys.astype(np.uint32)]
