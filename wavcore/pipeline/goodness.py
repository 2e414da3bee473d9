"""How well each model fits an archive: the Kolmogorov-Smirnov distance, over a sample of its tiles."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.methods import Method
from wavcore.pipeline.batch import Batch, Job, decompose, read
from wavcore.pipeline.patch import Patch
from wavcore.pipeline.planning import scene_blocks, scene_levels, scene_size
from wavcore.pipeline.recipe import Recipe
from wavcore.planes import Box
from wavcore.store.batches import Rows, read_catalogue, signatures_of
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot
from wavcore.terms import Term

SAMPLE = 32


def goodness_of_fit(store: Store, snapshot: Snapshot, methods: Iterable[Method]) -> dict[str, float]:
    """By term: the mean over subbands and tiles. Coefficients that were not kept come from the source."""
    terms = dict.fromkeys(term for method in methods for term in method.terms if term.probabilities)
    catalogue, side = read_catalogue(store.batches), store.settings.tile
    blocks = [
        (scene, block, catalogue[block])
        for scene in map(snapshot.scene, np.unique(snapshot.tiles[:, 0]))
        for block in scene_blocks(scene, store)
        if block in catalogue
    ]
    tiles = [(*each, row) for each in blocks for row in range(len(each[2].corners))]
    distances: dict[Term, list[float]] = defaultdict(list)
    for number in np.random.default_rng(0).permutation(len(tiles))[:SAMPLE]:
        scene, block, stored, row = tiles[number]
        held = {
            name: Rows(rows.batch, rows.start + row, rows.start + row + 1)
            for name, rows in stored.products.items()
        }
        fitted = {signatures_of(term.name): term for term in terms if signatures_of(term.name) in held}
        recipe = Recipe.make(fitted.values(), held.keys() - fitted.keys())
        x, y = stored.corners[row]
        job = Job(
            block, scene, scene_size(scene, store), scene_levels(scene, store), [Box(x, y, side, side)], held
        )
        batch = Batch(store.batches, store.settings, replace(recipe, load=(*recipe.load, *fitted)), [job])
        for stage in (read, decompose):
            stage(batch)
        if batch.receipt.failures:
            raise WavdexError(f"Scene {scene.id!r} has to be read again. {batch.receipt.failures[scene.key]}")
        for term in fitted.values():
            distances[term] += _distances(batch.patches[block], term)
    return {term.name: float(np.mean(distances[term])) for term in terms if distances[term]}


def _distances(patch: Patch, term: Term) -> list[float]:
    (signature,) = np.asarray(patch.products[signatures_of(term.name)])
    if term.probabilities is None or np.isnan(signature).any():
        return []
    views = ([band[0] for band in patch.subbands(view).bands[:-1]] for view in term.views)
    return [kolmogorov(term.probabilities(*band)) for band in zip(signature, *views, strict=True)]


def kolmogorov(probabilities: Array) -> float:
    """The widest gap between a sample's distribution function and a fitted one, given the latter's values."""
    count = probabilities.size
    gaps = np.sort(probabilities, axis=None) - np.arange(count) / count
    return float(max(gaps.max(), 1 / count - gaps.min()))
