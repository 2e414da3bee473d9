"""The one table of named methods, and the variants that a name can ask for.

A method is a weighted sum of terms. Signatures are stored by term, so methods share them. To add a
method, write its model in `wavcore.models` and add a row here.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from wavcore.errors import WavdexError, look_up
from wavcore.kernels import Array
from wavcore.terms import (
    EDGES,
    GG_DISPARITY,
    GG_LEFT,
    GG_RIGHT,
    RELIEF_HISTOGRAM,
    Term,
    bivariate,
    gg,
    spherical,
)

_ITEMS_AT_ONCE = 4096
_PARAMETERS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Method:
    name: str
    weights: Mapping[Term, float]
    then: Term | None = None
    """Re-ranks the nearest tenth."""
    direction: str = "forward"

    @property
    def terms(self) -> list[Term]:
        return [*self.weights, *([self.then] if self.then else [])]

    @property
    def needs_pair(self) -> bool:
        return any(term.needs_pair for term in self.terms)

    def least_side(self, levels: int) -> int:
        return max(term.least_band for term in self.terms) * 2**levels

    def require_side(self, side: int, levels: int, what: str) -> None:
        """Refuse tiles or a query whose coarsest subbands are too small to fit."""
        if side < (least := self.least_side(levels)):
            raise WavdexError(
                f"With {levels} levels, {self.name} needs {what} of at least {least} pixels each way."
            )

    def distances(self, items: Mapping[str, Array], queries: Mapping[str, Array]) -> Array:
        """Float32 distances with a row for each query, from signatures keyed by term name."""
        any_term = self.terms[0].name
        total = np.zeros((len(queries[any_term]), len(items[any_term])), np.float32)
        for term, weight in self.weights.items():
            own, others = items[term.name], queries[term.name]
            step = min(_ITEMS_AT_ONCE, _PARAMETERS_AT_ONCE // own[0].size)
            for columns in (slice(start, start + step) for start in range(0, len(own), step)):
                if self.direction != "reverse":
                    total[:, columns] += weight * term.divergences(own[columns], others)
                if self.direction != "forward":
                    total[:, columns] += weight * term.divergences(others, own[columns]).T
        return np.maximum(total, 0, out=total)  # rounding can take a zero just below it

    def second_distances(self, items: Mapping[str, Array], queries: Mapping[str, Array]) -> Array | None:
        """Those to re-rank by, if any."""
        return replace(self, weights={self.then: 1}).distances(items, queries) if self.then else None


_BGG_RL = bivariate("rl", "left")
_BGG_RDCL = bivariate("rdcl", "compensated")
_BGG_VISIBLE = bivariate("rdcl-visible", "compensated", "visible")
_WINDOWS = (1, 2, 3, 5, 7)

METHODS = {
    method.name: method
    for method in (
        Method("GG", {GG_RIGHT: 1}),
        *(Method(f"SIRV-{side**2 - 1}N", {spherical(side, pair=False): 1}) for side in _WINDOWS),
        Method("State-of-the-art", {EDGES: 1}, then=RELIEF_HISTOGRAM),
        Method("Mod-state-of-the-art-WT", {GG_LEFT: 1}, then=GG_DISPARITY),
        Method("GG-RL", {GG_RIGHT: 1, GG_LEFT: 1}),
        Method("GG-RDCL", {GG_RIGHT: 1, gg("compensated"): 1}),
        Method("GG-RL-GG-D", {GG_RIGHT: 1 / 3, GG_LEFT: 1 / 3, GG_DISPARITY: 1 / 3}),
        Method("BGG-RL", {_BGG_RL: 1}),
        Method("BGG-RDCL-1", {_BGG_RDCL: 1}),
        Method("BGG-RDCL-2", {_BGG_VISIBLE: 1}),
        Method("BGG-RL-GG-D", {_BGG_RL: 1, GG_DISPARITY: 1}),
        Method("BGG-RDCL-GG-D-1", {_BGG_RDCL: 1, GG_DISPARITY: 1}),
        Method("BGG-RDCL-GG-D-2", {_BGG_VISIBLE: 1, GG_DISPARITY: 1}),
        *(Method(f"SIRV-RDCL-{side**2 - 1}N-1", {spherical(side, pair=True): 1}) for side in _WINDOWS),
        Method("SIRV-RDCL-3N-GG-D-1", {spherical(2, pair=True): 1, GG_DISPARITY: 1}),
    )
}
DEFAULT_FOR_PAIRS = METHODS["SIRV-RDCL-3N-GG-D-1"]
DEFAULT_FOR_IMAGES = METHODS["GG"]

_VARIANTS = {
    "compensation": ("pixel", "subband"),
    "estimator": ("ml", "moments", "entropy", "laplace", "robust", "tyler"),
    "direction": ("forward", "reverse", "symmetric"),
    "weights": ("weights=A,B,...",),
}


def method_named(name: str) -> Method:
    """A row of the table, with any variants: `GG-RDCL+subband+symmetric`. Each has one spelling."""
    base, *words = (word.strip() for word in name.split("+"))
    method = look_up("method", base, METHODS)
    chosen: dict[str, str] = {}
    kinds = {word: kind for kind, each in _VARIANTS.items() for word in each}
    for word in map(str.lower, words):
        kind = "weights" if word.startswith("weights=") else look_up("variant", word, kinds)
        if chosen.setdefault(kind, word) != word:
            raise WavdexError(f"{name} names its {kind} twice.")
    for kind in sorted(chosen, key=list(_VARIANTS).index):
        varied, word = _vary(method, kind, chosen[kind])
        method = method if varied == method else replace(varied, name=f"{method.name}+{word}")
    return method


def _vary(method: Method, kind: str, word: str) -> tuple[Method, str]:
    if kind == "direction":
        return replace(method, direction=word), word
    if kind == "weights":
        weights = _weights(method, word.removeprefix("weights="))
        spelling = ",".join(f"{weight:g}" for weight in weights).replace("+", "")
        return replace(method, weights=dict(zip(method.weights, weights, strict=True))), f"weights={spelling}"
    if not any(
        word in term.estimators if kind == "estimator" else "compensated" in term.views
        for term in method.terms
    ):
        raise WavdexError(f"{method.name} has no part that `{word}` applies to.")
    changed = {
        term: term.with_warped_subbands() if word == "subband" else term.estimated_by(word)
        for term in method.terms
    }
    weighted = {changed[term]: weight for term, weight in method.weights.items()}
    return replace(method, weights=weighted, then=method.then and changed[method.then]), word


def _weights(method: Method, text: str) -> list[float]:
    try:
        weights = [float(f"{float(part):g}") for part in text.split(",")]
    except ValueError:
        weights = []
    if (
        len(weights) != len(method.weights)
        or not all(0 <= w <= 100 for w in weights)
        or not math.fsum(weights)
    ):
        parts = ", ".join(term.name for term in method.weights)
        raise WavdexError(f"{method.name} takes a weight from 0 to 100, not all 0, for each of: {parts}.")
    return weights


def stereo_comparison(tile: int, levels: int) -> list[str]:
    """Every published stereo method that such tiles can take; those that compensate come in both modes."""
    return [
        name + variant
        for name, method in METHODS.items()
        if method.needs_pair and method.least_side(levels) <= tile
        for variant in (["", "+subband"] if "RDCL" in name else [""])
    ]


def terms_of(methods: Iterable[Method], pair: bool) -> tuple[Term, ...]:
    """What to fit for a pair or a single image. GG is always fitted, so one image can query any archive."""
    usable = [DEFAULT_FOR_IMAGES, *(method for method in methods if pair or not method.needs_pair)]
    return tuple(dict.fromkeys(term for method in usable for term in method.terms))
