"""The vectors by which a large archive is indexed, so that a query need not meet every tile."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wavcore.kernels import Array
from wavcore.methods.method import Method, Signatures
from wavcore.methods.term import Term

LARGE = 100_000
"""Up to so many tiles, every query is exact."""
WIDEST = 1024
"""Longer vectors get no index, since a segment's would not fit in a worker's memory."""


def index_name(method: Method) -> str:
    """Blocks are weighed on the query's side, so their index serves any weights. Empty for no index."""
    if method.then or not all(term.sketch for term in method.terms):
        return ""
    if method.blocks:
        return method.name.partition("+")[0]
    return "+".join(f"{term.name}={weight:g}" for term, weight in method.weights.items())


def terms_in_index(method: Method) -> list[Term]:
    return method.terms_and_heights if method.blocks else method.terms


@dataclass(frozen=True)
class Sketch:
    """Its vectors order tiles roughly as the method does: by inner product for blocks, and else by distance.

    A tile's *kind* has a bit for each term that it has. Only tiles of one kind compare by one formula.
    """

    method: Method
    widths: Mapping[str, int]
    """How many numbers each term takes up in a vector, in order."""

    def kinds(self, signatures: Signatures) -> Array:
        """0 for a tile that the method cannot compare."""
        bits = {name: 1 << place for place, name in enumerate(self.widths)}
        kinds = np.zeros(_count(signatures), int)
        for name in bits.keys() & signatures.keys():
            kinds += ~np.isnan(signatures[name][:, 0, 0]) * bits[name]
        return kinds if self.method.blocks else kinds * (kinds == sum(bits.values()))

    def of_tiles(self, signatures: Signatures) -> Array:
        if self.method.blocks:
            return self._joined(signatures, dict.fromkeys(self.widths, 1))
        return self._joined(signatures, {term.name: w**0.5 for term, w in self.method.weights.items()})

    def of_query(self, query: Signatures, kind: int) -> Array | None:
        """For one query among tiles of one kind; None if the method gives no weight to what those have.

        Its products are means over the shared terms, as distances are, so those of all kinds compare.
        """
        if not self.method.blocks:
            return self.of_tiles(query)
        own, theirs = (self._names(each) for each in (int(self.kinds(query)[0]), kind))
        gains = {}
        for term, weight in self.method.weights.items():
            in_metres = term.in_metres and term.in_metres.name in own & theirs
            if term.name in theirs:
                gains[term.in_metres.name if term.in_metres and in_metres else term.name] = weight
        shared = sum(weight for name, weight in gains.items() if name in own)
        return self._joined(query, gains) / np.float32(shared or 1) if gains else None

    def _names(self, kind: int) -> set[str]:
        return {name for place, name in enumerate(self.widths) if kind >> place & 1}

    def _joined(self, signatures: Signatures, gains: Mapping[str, float]) -> Array:
        """With zeros for what is lacking."""
        sketches = {term.name: term.sketch for term in terms_in_index(self.method)}
        vectors, start = np.zeros((_count(signatures), sum(self.widths.values())), np.float32), 0
        for name, width in self.widths.items():
            if name in gains and name in signatures and (sketch := sketches[name]):
                vectors[:, start : start + width] = gains[name] * sketch(signatures[name].astype(np.float32))
            start += width
        return np.nan_to_num(vectors, copy=False)


def _count(signatures: Signatures) -> int:
    return len(next(iter(signatures.values())))
