"""Why a tile is as far as it is, and how near each tile of a scene comes."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.methods import Method, Term
from wavcore.search.results import Results
from wavcore.store.snapshots import Snapshot

_SAMPLE = 2000


def why(snapshot: Snapshot, results: Results, row: int) -> dict[str, dict[str, float]]:
    """Shares of the distance to the nearest wanted example: by `parts`, and by `scales` in pixels."""
    likeness = results.likeness
    if not likeness.wanted:
        raise WavdexError("A search by words alone has no example to explain a hit by.")
    method, signatures = likeness.search.method, likeness.signatures
    item = snapshot.signatures_at(method, np.array([row]))
    nearest = method.distances(item, signatures)[: likeness.wanted, 0].argmin()
    example = {name: rows[nearest : nearest + 1] for name, rows in signatures.items()}
    parts, scales = defaultdict[str, float](float), defaultdict[str, float](float)
    for listed, weight in method.weights.items():
        metres = listed.in_metres
        both_have_heights = metres and not any(
            np.isnan(each.get(metres.name, np.nan)).any() for each in (item, example)
        )
        term = metres if metres and both_have_heights else listed
        own, other = item[term.name], example[term.name]
        if np.isnan(own).any() or np.isnan(other).any():
            continue
        alone = replace(method, weights={term: weight}, blocks=False)
        parts[term.part] += alone.distances(item, example).item()
        for level, share in _by_level(snapshot, alone, term, own, other).items():
            scales[f"{2**level} px" if level else "all scales"] += share
    in_order = sorted(scales, key=lambda name: (len(name), name))
    return {"parts": _shares(parts), "scales": _shares({name: scales[name] for name in in_order})}


def _by_level(snapshot: Snapshot, alone: Method, term: Term, item: Array, example: Array) -> dict[int, float]:
    """Level 0 stands for features that have no one scale."""
    if term.learn and term.levels:
        # The least change in the features that would make this difference; their products add up to it.
        axes, difference = snapshot.metric(term).axes, (item - example)[0, 0, :-1]
        shares = alone.weights[term] * np.linalg.lstsq(axes.T, difference)[0] * (axes @ difference)
        return {level: float(share) for level, share in enumerate(np.bincount(term.levels, shares)) if share}
    if term.learn or item.shape[1] % 3:
        return {0: alone.distances({term.name: item}, {term.name: example}).item()}
    levels = zip(*(np.split(each, each.shape[1] // 3, axis=1) for each in (item, example)), strict=True)
    return {n: alone.distances({term.name: a}, {term.name: b}).item() for n, (a, b) in enumerate(levels, 1)}


def _shares(amounts: dict[str, float]) -> dict[str, float]:
    total = sum(max(amount, 0) for amount in amounts.values())
    return {name: max(amount, 0) / total if total else 0.0 for name, amount in amounts.items()}


def resemblance(results: Results, rows: Array) -> Array:
    """For these tiles, the share of the archive that scores less; NaN if not comparable."""
    likeness = results.likeness
    sample, own = likeness.scores(likeness.snapshot.drawn(_SAMPLE)), likeness.scores(rows)
    sample = np.sort(sample[~np.isnan(sample)])
    return np.where(np.isnan(own), np.nan, np.searchsorted(sample, own, "right") / max(len(sample), 1))
