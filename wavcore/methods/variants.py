"""The variants that a method's name can ask for."""

import math
from dataclasses import replace

from wavcore.errors import WavdexError, look_up
from wavcore.methods.method import Method
from wavcore.methods.table import METHODS, row_named
from wavcore.methods.term import Term

_VARIANTS = {
    "compensation": ("pixel", "subband"),
    "estimator": [name for method in METHODS.values() for term in method.terms for name in term.estimators],
    "direction": ("forward", "reverse", "symmetric"),
    "weights": ("weights=A,B,...",),
}


def method_named(name: str) -> Method:
    """A row of the table, with any variants: `GG-RDCL+subband+symmetric`. Each has one spelling."""
    base, *words = (word.strip() for word in name.split("+"))
    method = row_named(base)
    chosen: dict[str, str] = {}
    kinds = {word: kind for kind, each in _VARIANTS.items() for word in each}
    kinds |= {word: "estimator" for term in method.terms for word in term.estimators}
    for word in map(str.lower, words):
        kind = "weights" if word.startswith("weights=") else look_up("variant", word, kinds)
        if chosen.setdefault(kind, word) != word:
            raise WavdexError(f"{name} names its {kind} twice.")
    for kind in sorted(chosen, key=list(_VARIANTS).index):
        varied, word = _vary(method, kind, chosen[kind])
        method = method if varied == method else replace(varied, name=f"{method.name}+{word}")
    return method


def with_relief(method: Method, share: float) -> Method:
    """With relief taking this share of the weights, and the other terms the rest."""
    if not 0 <= share <= 1:
        raise WavdexError(f"--relief is a share from 0 to 1, not {share:g}.")
    if not any(term.is_relief for term in method.weights):
        raise WavdexError(f"{method.name} has no relief to weigh. Try wavkind.")
    base = "+".join(word for word in method.name.split("+") if not word.startswith("weights="))
    rest = sum(weight for term, weight in method.weights.items() if not term.is_relief) or 1
    weights = (share if t.is_relief else (1 - share) * w / rest for t, w in method.weights.items())
    return method_named(f"{base}+weights={','.join(f'{weight:.3g}' for weight in weights)}")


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
