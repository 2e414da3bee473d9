"""The one table of named methods, and the variants that a name can ask for.

A method is a weighted sum of terms. Signatures are stored by term, so methods share them. To add a
model, write its module in `wavcore.models` and add a row here: docs/extending.md has an example.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from wavcore.errors import WavdexError, look_up
from wavcore.kernels import Array
from wavcore.models import bgg
from wavcore.terms import (
    EDGES,
    GG_DB4,
    GG_DISPARITY,
    GG_LEFT,
    GG_RIGHT,
    PORTILLA_SIMONCELLI,
    RELIEF_HISTOGRAM,
    WAVCOV,
    WAVCOV_RI,
    Term,
    gaussianized,
    gg,
    spherical,
)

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

    @property
    def terms(self) -> list[Term]:
        return [*self.weights, *([self.then] if self.then else [])]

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

    def with_relief(self, share: float) -> Method:
        """With relief taking this share of the weights, and the other terms the rest."""
        if not 0 <= share <= 1:
            raise WavdexError(f"--relief is a share from 0 to 1, not {share:g}.")
        if not any(term.is_relief for term in self.weights):
            raise WavdexError(f"{self.name} has no relief to weigh. Try wavcov.")
        base = "+".join(word for word in self.name.split("+") if not word.startswith("weights="))
        rest = sum(weight for term, weight in self.weights.items() if not term.is_relief) or 1
        weights = (share if t.is_relief else (1 - share) * w / rest for t, w in self.weights.items())
        return method_named(f"{base}+weights={','.join(f'{weight:.3g}' for weight in weights)}")

    def least_side(self, levels: int) -> int:
        return max(max(term.least_band * 2**levels, term.least_tile) for term in self.terms)

    def require_side(self, side: int, levels: int, what: str) -> None:
        """Refuse tiles or a query whose coarsest subbands are too small to fit."""
        if side < (least := self.least_side(levels)):
            raise WavdexError(
                f"With {levels} levels, {self.name} needs {what} of at least {least} pixels each way."
            )

    def can_compare(self, signatures: Mapping[str, Array]) -> Array:
        """Which tiles have what it takes. A tile has NaN for a term that it lacks."""
        present = ~np.isnan(
            [signatures[term.name][:, 0, 0] for term in self.terms if term.name in signatures]
        )
        return np.asarray(present.any(axis=0) if self.blocks else present.all(axis=0))

    def distances(self, items: Mapping[str, Array], queries: Mapping[str, Array]) -> Array:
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

    def second_distances(self, items: Mapping[str, Array], queries: Mapping[str, Array]) -> Array | None:
        """Those to re-rank by, if any."""
        return replace(self, weights={self.then: 1}).distances(items, queries) if self.then else None


_BGG_RL = Term.of(bgg, "right", "left", name="bgg-rl")
_BGG_RDCL = Term.of(bgg, "right", "compensated", name="bgg-rdcl")
_BGG_VISIBLE = Term.of(bgg, "right", "compensated", "visible", name="bgg-rdcl-visible")
_WINDOWS = (1, 2, 3, 5, 7)
_ORIENTATIONS = (3, 4, 5, 6)

METHODS = {
    method.name: method
    for method in (
        Method("wavcov", dict(zip(WAVCOV, (1, 1, 0.5, 0.25), strict=True)), blocks=True),
        Method("wavcov-ri", dict(zip(WAVCOV_RI, (1, 0.2, 0.1), strict=True)), blocks=True),
        Method("GG", {GG_RIGHT: 1}),
        Method("GG-db4", {GG_DB4: 1}, direction="reverse"),
        Method("PS", {PORTILLA_SIMONCELLI: 1}),
        *(Method(f"GSP-{count}", {gaussianized(count): 1}) for count in _ORIENTATIONS),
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
OUR_OWN = METHODS["wavcov"], METHODS["wavcov-ri"]
DEFAULT_FOR_PAIRS = METHODS["SIRV-RDCL-3N-GG-D-1"]
DEFAULT_FOR_IMAGES = METHODS["GG"]
_TEXTURE_METHODS = ["GG-db4", "PS", *(f"GSP-{count}" for count in _ORIENTATIONS)]

_VARIANTS = {
    "compensation": ("pixel", "subband"),
    "estimator": [name for method in METHODS.values() for term in method.terms for name in term.estimators],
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


def is_known(name: str) -> bool:
    """Of a name as a store spells it."""
    return name.partition("+")[0] in METHODS


def _vary(method: Method, kind: str, word: str) -> tuple[Method, str]:
    if kind == "direction":
        if any(term.learn for term in method.terms):
            raise WavdexError(f"{method.name} is a true distance, the same in either direction.")
        return replace(method, direction=word), word
    if kind == "weights":
        weights = _weights(method, word.removeprefix("weights="))
        spelling = ",".join(f"{weight:g}" for weight in weights).replace("+", "")
        return replace(method, weights=dict(zip(method.weights, weights, strict=True))), f"weights={spelling}"
    if method.blocks or not any(
        word in term.estimators if kind == "estimator" else "compensated" in term.views
        for term in method.terms
    ):
        raise WavdexError(f"{method.name} has no part that `{word}` applies to.")
    if word == "subband":
        return method.with_terms(Term.with_warped_subbands), word
    return method.with_terms(lambda term: term.estimated_by(word)), word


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


def comparison(pairs: bool, tile: int, levels: int) -> list[str]:
    """The methods of Chaker's table for pairs, or of Lasmar's for single images, that such tiles can take.

    Those that compensate come in both modes, and the pyramids with their ablation.
    """
    names = [name for name, method in METHODS.items() if method.needs_pair] if pairs else _TEXTURE_METHODS
    return [
        name + variant
        for name in names
        if METHODS[name].least_side(levels) <= tile
        for variant in ["", *["+subband"] * ("RDCL" in name), *["+raw"] * ("GSP" in name)]
    ]


def terms_of(
    methods: Iterable[Method], pair: bool = True, colour: bool = True, cameras: bool = True
) -> tuple[Term, ...]:
    """What to fit for such a scene. GG is always fitted, so one image can query any archive."""
    terms = [term for method in (DEFAULT_FOR_IMAGES, *methods) for term in method.terms_for(pair, colour)]
    return tuple(dict.fromkeys([*terms, *(term.in_metres for term in terms if term.in_metres and cameras)]))
