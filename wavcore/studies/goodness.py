"""How well each model fits an archive: the Kolmogorov-Smirnov distance, over a sample of its tiles."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from wavcore.describe.patch import Patch
from wavcore.kernels import Array
from wavcore.methods import Method, Term
from wavcore.search.rebuilding import StoredTiles
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot

SAMPLE = 32


def goodness_of_fit(store: Store, snapshot: Snapshot, methods: Iterable[Method]) -> dict[str, float]:
    """By term: the mean over subbands and tiles. Coefficients that were not kept come from the source."""
    terms = dict.fromkeys(
        term for method in methods for term in snapshot.require(method).terms if term.probabilities
    )
    stored, distances = StoredTiles(store, snapshot), defaultdict[Term, list[float]](list)
    for row in snapshot.drawn(SAMPLE):
        fitted = [term for term in terms if not np.isnan(snapshot.signatures(term, [row])[0]).any()]
        patch = stored.ready_to_fit(row, fitted)
        for term in fitted:
            distances[term] += _distances(patch, term, snapshot.signatures(term, [row])[0])
    return {term.name: float(np.mean(distances[term])) for term in terms if distances[term]}


def _distances(patch: Patch, term: Term, signature: Array) -> list[float]:
    assert term.probabilities
    views = ([band[0] for band in patch.subbands(view).bands[:-1]] for view in term.views)
    return [kolmogorov(term.probabilities(*band)) for band in zip(signature, *views, strict=True)]


def kolmogorov(probabilities: Array) -> float:
    """The widest gap between a sample's distribution function and a fitted one, given the latter's values."""
    count = probabilities.size
    gaps = np.sort(probabilities, axis=None) - np.arange(count) / count
    return float(max(gaps.max(), 1 / count - gaps.min()))
