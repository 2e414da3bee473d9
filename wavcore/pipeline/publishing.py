"""Gathering finished batches into a snapshot, which depends on the archive and not on the order of work."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Method, terms_of
from wavcore.pipeline.planning import scene_blocks, scene_levels, scene_size
from wavcore.rasters.scenes import Scene
from wavcore.search.metric import Metric
from wavcore.store import arrays
from wavcore.store.batches import PLACES, BlockId, StoredBlock, signatures_of
from wavcore.store.root import Store
from wavcore.store.snapshots import write_snapshot

LABELLINGS: dict[str, Callable[[Scene], str]] = {
    "manifest": lambda scene: scene.label or scene.id,
    "scene": lambda scene: scene.id,
    "folder": lambda scene: scene.folder or scene.id,
}


def publish(
    store: Store,
    scenes: list[Scene],
    methods: list[Method],
    catalogue: Mapping[BlockId, StoredBlock],
) -> None:
    """A scene is searchable when all its blocks are stored. One without a single tile is marked failed."""
    stored: list[StoredBlock] = []
    tiles = [np.empty((0, 5), np.int32)]
    for row, scene in enumerate(scenes):
        ids = scene_blocks(scene, store)
        if not ids or not all(block in catalogue for block in ids):
            continue
        own = [catalogue[block] for block in ids if catalogue[block].corners]
        if not own:
            scene.failure = "It holds too little data: every tile is mostly no-data."
        stored += own
        tiles += [_in_file(block, row, scene, store) for block in own]
    places = _gather(stored, PLACES)
    write_snapshot(
        store,
        scenes,
        [LABELLINGS[store.labelling](scene) for scene in scenes],
        np.concatenate(tiles),
        np.empty((0, 5, 2)) if places is None else places,
        _searchable(stored, methods),
        methods=[method.name for method in methods],
        labelling=store.labelling,
        white_levels=_query_levels(scenes, store),
    )


def _searchable(
    stored: list[StoredBlock], methods: list[Method]
) -> Iterator[tuple[str, Array, Metric | None]]:
    """Each term's signatures as they are compared, with the metric that made them so."""
    for term in terms_of(methods):
        signatures = _gather(stored, signatures_of(term.name))
        if signatures is None:
            continue
        if not term.learn:
            yield term.name, signatures, None
        elif (present := ~np.isnan(signatures[:, 0, 0])).any():
            metric = term.learn(signatures[present])
            yield term.name, metric.embed(signatures), metric


def _in_file(block: StoredBlock, row: int, scene: Scene, store: Store) -> Array:
    """Rows of the tile table, in pixels of the scene's own file."""
    scales, starts = np.divide((scene.width, scene.height), scene_size(scene, store)), np.array(block.corners)
    corners, ends = np.rint(starts * scales), np.rint((starts + store.settings.tile) * scales)
    return np.column_stack([np.full(len(starts), row), corners, ends - corners]).astype(np.int32)


def _gather(stored: list[StoredBlock], name: str) -> Array | None:
    """A product in the order of the tile table, reading every batch once."""
    starts, by_batch = np.cumsum([0, *(len(block.corners) for block in stored)]), defaultdict(list)
    for start, block in zip(starts, stored, strict=False):
        if rows := block.products.get(name):
            by_batch[rows.batch].append((start, rows))
    gathered = None
    for batch, placements in by_batch.items():
        values = arrays.read(batch / name)
        if gathered is None:
            gathered = np.full((starts[-1], *values.shape[1:]), np.nan, values.dtype)
        for start, rows in placements:
            gathered[start : start + rows.stop - rows.start] = values[rows.start : rows.stop]
    return gathered


def _query_levels(scenes: list[Scene], store: Store) -> dict[str, list[float]]:
    """The levels in use for each data type: first the archive's own, then a manifest's, commonest first."""
    uses = Counter(
        (dtype, scene.white_level is not None, level)
        for scene in scenes
        for dtype, level in zip(scene.dtypes, scene_levels(scene, store), strict=True)
    )
    levels: dict[str, dict[float, None]] = defaultdict(dict)
    for dtype, _, level in sorted(uses, key=lambda use: (*use[:2], -uses[use], use[2])):
        levels[dtype][level] = None
    return {dtype: list(each) for dtype, each in levels.items()}
