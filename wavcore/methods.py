"""The one table of named methods: what each needs, how it fits and how it compares.

A method is a weighted sum of terms, and a term is one model of one or two views. Signatures are
stored by term, so methods share them. To add a method, write its model in `wavcore.models` and add
a row here.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from wavcore.errors import look_up
from wavcore.kernels import Array
from wavcore.models import ggd, sirv

View = Literal["right", "left", "compensated", "disparity"]
"""A single image counts as a right view."""

_ITEMS_AT_ONCE = 4096


@dataclass(frozen=True)
class Term:
    name: str
    views: tuple[View, ...]
    fit: Callable[..., Array]
    divergences: Callable[[Array, Array], Array]

    @property
    def needs_pair(self) -> bool:
        return self.views != ("right",)


@dataclass(frozen=True)
class Method:
    name: str
    weights: Mapping[Term, float]

    @property
    def needs_pair(self) -> bool:
        return any(term.needs_pair for term in self.weights)

    def distances(self, items: Mapping[str, Array], queries: Mapping[str, Array]) -> Array:
        """Float32 distances with a row for each query, from signatures keyed by term name."""
        any_term = next(iter(self.weights)).name
        total = np.zeros((len(queries[any_term]), len(items[any_term])), np.float32)
        for start in range(0, total.shape[1], _ITEMS_AT_ONCE):
            columns = slice(start, start + _ITEMS_AT_ONCE)
            for term, weight in self.weights.items():
                total[:, columns] += weight * term.divergences(items[term.name][columns], queries[term.name])
        return np.maximum(total, 0, out=total)  # rounding can take a zero just below it


GG_RIGHT = Term("gg-right", ("right",), ggd.fit, ggd.divergences)
GG_LEFT = Term("gg-left", ("left",), ggd.fit, ggd.divergences)
# Relief finer than the matcher resolves is all alike, whether or not it came out as exactly zero.
GG_DISPARITY = Term("gg-disparity", ("disparity",), partial(ggd.fit, floor=0.004), ggd.divergences)
SIRV_3N = Term("sirv-rdcl-3n", ("right", "compensated"), partial(sirv.fit, window=2), sirv.divergences)

METHODS = {
    method.name: method
    for method in (
        Method("GG", {GG_RIGHT: 1}),
        Method("GG-RL", {GG_RIGHT: 1, GG_LEFT: 1}),
        Method("GG-RL-GG-D", {GG_RIGHT: 1 / 3, GG_LEFT: 1 / 3, GG_DISPARITY: 1 / 3}),
        Method("SIRV-RDCL-3N-1", {SIRV_3N: 1}),
        Method("SIRV-RDCL-3N-GG-D-1", {SIRV_3N: 1, GG_DISPARITY: 1}),
    )
}
DEFAULT_FOR_PAIRS = METHODS["SIRV-RDCL-3N-GG-D-1"]
DEFAULT_FOR_IMAGES = METHODS["GG"]


def method_named(name: str) -> Method:
    return look_up("method", name, METHODS)


def terms_of(methods: Iterable[Method], pair: bool) -> tuple[Term, ...]:
    """What to fit for a pair or a single image. GG is always fitted, so one image can query any archive."""
    usable = [DEFAULT_FOR_IMAGES, *(method for method in methods if pair or not method.needs_pair)]
    return tuple(dict.fromkeys(term for method in usable for term in method.weights))
