"""The one ordering that queries and evaluation share."""

import math

import numpy as np

from wavcore.kernels import Array


class Ranker:
    """Orders items by distance. Ties follow one fixed shuffle, so they cannot favour a scene or a class."""

    def __init__(self, count: int) -> None:
        self._shuffled = np.random.default_rng(0).permutation(count)
        self._places = _inverse(self._shuffled)

    def among(self, items: Array | slice) -> Ranker:
        """For some of the items, whose ties fall as they did."""
        part = Ranker(0)
        part._shuffled = np.argsort(self._places[items])
        part._places = _inverse(part._shuffled)
        return part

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


def _inverse(permutation: Array) -> Array:
    places = np.empty(len(permutation), np.uint64)
    places[permutation] = np.arange(len(permutation))
    return places
