"""A method is a weighted sum of terms. Signatures are stored by term, so methods share them."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.methods.term import Term

Signatures = Mapping[str, Array]
"""By term name, with a row for each tile."""

_ITEMS_AT_ONCE = 4096
_PARAMETERS_AT_ONCE = 1 << 23
_FARTHEST = 4  # the squared distance across a unit sphere


@dataclass(frozen=True)
class Method:
    name: str
    weights: Mapping[Term, float]
    then: Term | None = None
    """Re-ranks the nearest tenth."""
    direction: str = "forward"
    blocks: bool = False
    """Whether a tile may lack terms. The distance is then a mean over those shared, and is diffused."""
    shortlist: int = 128
    """How many of the nearest tiles that diffusion re-ranks."""
    details: tuple[Term, ...] = ()
    """Terms that are stored with it but are no part of its distance. Only some queries read them."""

    @property
    def terms(self) -> list[Term]:
        return [*self.weights, *([self.then] if self.then else [])]

    @property
    def terms_and_heights(self) -> list[Term]:
        return [*self.terms, *(term.in_metres for term in self.terms if term.in_metres)]

    @property
    def needs_white_level(self) -> bool:
        return not all(term.standardised or term.is_relief for term in self.terms)

    @property
    def needs_pair(self) -> bool:
        return not self.terms_for(pair=False, colour=True)

    def terms_for(self, pair: bool, colour: bool) -> list[Term]:
        suited = [term for term in self.terms if term.suits(pair, colour)]
        return suited if self.blocks or suited == self.terms else []

    def within(self, held: Collection[str]) -> Method | None:
        """Less the blocks with no weight or not among these terms; None if that leaves too little."""
        if not self.blocks:
            return self if all(term.name in held for term in self.terms) else None
        weights = {term: weight for term, weight in self.weights.items() if weight and term.name in held}
        return replace(self, weights=weights) if weights else None

    def with_terms(self, change: Callable[[Term], Term]) -> Method:
        weights = {change(term): weight for term, weight in self.weights.items()}
        return replace(self, weights=weights, then=self.then and change(self.then))

    def least_side(self, levels: int) -> int:
        return max(max(term.least_band * 2**levels, term.least_tile) for term in self.terms)

    def require_side(self, side: int, levels: int, what: str) -> None:
        """Refuse tiles or a query whose coarsest subbands are too small to fit."""
        if side < (least := self.least_side(levels)):
            raise WavdexError(
                f"With {levels} levels, {self.name} needs {what} of at least {least} pixels each way."
            )

    def can_compare(self, signatures: Signatures) -> Array:
        """Which tiles have what it takes. A tile has NaN for a term that it lacks."""
        present = ~np.isnan(
            [signatures[term.name][:, 0, 0] for term in self.terms if term.name in signatures]
        )
        return np.asarray(present.any(axis=0) if self.blocks else present.all(axis=0))

    def distances(self, items: Signatures, queries: Signatures) -> Array:
        """Float32 distances with a row for each query, from signatures keyed by term name."""
        any_term = self.terms[0].name
        total = np.zeros((len(queries[any_term]), len(items[any_term])), np.float32)
        shared = np.zeros(total.shape if self.blocks else 0, np.float32)
        for term, weight in self.weights.items():
            own, others = items[term.name], queries[term.name]
            step = min(_ITEMS_AT_ONCE, _PARAMETERS_AT_ONCE // math.prod(own.shape[1:]))
            for columns in (slice(start, start + step) for start in range(0, len(own), step)):
                part = self._divergences(term, own[columns], others)
                if (metres := term.in_metres) and metres.name in items and metres.name in queries:
                    self._compare_heights(metres, items[metres.name][columns], queries[metres.name], part)
                if self.blocks:
                    shared[:, columns] += np.float32(weight) * ~np.isnan(part)
                    np.fmax(part, 0, out=part)
                total[:, columns] += weight * part
        if self.blocks:
            return np.divide(total, shared, out=np.full_like(total, _FARTHEST), where=shared > 0)
        return np.maximum(total, 0, out=total)  # rounding can take a zero just below it

    def _compare_heights(self, term: Term, items: Array, queries: Array, divergences: Array) -> None:
        """Overwrite the divergences of the pairs of tiles that both have heights in metres."""
        rows, columns = (np.flatnonzero(~np.isnan(each[:, 0, 0])) for each in (queries, items))
        if len(rows) and len(columns):
            divergences[np.ix_(rows, columns)] = self._divergences(term, items[columns], queries[rows])

    def _divergences(self, term: Term, items: Array, queries: Array) -> Array:
        if self.direction == "forward":
            return term.divergences(items, queries)
        reverse = term.divergences(queries, items).T
        return reverse if self.direction == "reverse" else reverse + term.divergences(items, queries)

    @property
    def second(self) -> Method | None:
        """The method that it re-ranks by."""
        return replace(self, weights={self.then: 1}, then=None) if self.then else None
