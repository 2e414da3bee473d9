"""Gathering finished batches into a snapshot, which depends on the archive and not on the order of work."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import METHODS, Method, terms_of
from wavcore.pipeline import sketches
from wavcore.pipeline.planning import is_whole, scene_blocks, scene_size
from wavcore.rasters.scenes import Scene
from wavcore.search.learning import aligned
from wavcore.store import arrays
from wavcore.store.batches import PLACES, Catalogue, StoredBlock, signatures_of
from wavcore.store.drafts import Draft
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot

LABELLINGS: dict[str, Callable[[Scene], str]] = {
    "manifest": lambda scene: scene.label or scene.id,
    "scene": lambda scene: scene.id,
    "folder": lambda scene: scene.folder or scene.id,
}


def publish(
    store: Store, scenes: list[Scene], methods: list[Method], catalogue: Catalogue, previous: Snapshot | None
) -> None:
    """A scene is searchable when all its blocks are stored. Exports stay in the `previous` one's basis."""
    stored: list[StoredBlock] = []
    tiles: list[list[int]] = []
    for row, scene in enumerate(scenes):
        if is_whole(scene, store, catalogue):
            stored += (own := [catalogue[id] for id in scene_blocks(scene, store) if catalogue[id].corners])
            corners = [corner for block in own for corner in block.corners]
            tiles += ([row, *tile] for tile in _in_file(corners, scene, store))
    places = _gather(_parts(stored, PLACES), len(tiles))
    labels = [LABELLINGS[store.labelling](scene) for scene in scenes]
    table = np.array(tiles, np.int32).reshape(-1, 5)
    draft = Draft(store, scenes, labels, table, np.empty((0, 5, 2)) if places is None else places)
    for term in terms_of(methods):
        name = signatures_of(term)
        metric = term.learn(_present(stored, name)) if term.learn else None
        if term.learn and not metric:
            continue
        if metric and metric.radius and previous and previous.has(term):
            metric = aligned(metric, previous.metric(term), _present(stored, name))
        parts = ((rows, metric.embed(each) if metric else each) for rows, each in _parts(stored, name))
        signatures = _gather(parts, len(tiles))
        if signatures is not None:
            draft.add_signatures(term, signatures, metric)
    if len(tiles) > sketches.LARGE:
        _add_indexes(draft, methods)
    draft.publish(methods, white_levels(scenes))


def _add_indexes(draft: Draft, methods: list[Method]) -> None:
    for name, method in {sketches.index_name(each): each for each in (METHODS["GG"], *methods)}.items():
        usable = (METHODS[name] if method.blocks else method).within(draft.revisions)
        if usable and sketches.can_sketch(usable):
            signatures = {term.name: draft.signatures(term) for term in usable.terms}
            draft.add_indexes(name, sketches.build(usable, signatures))


def _in_file(corners: list[list[int]], scene: Scene, store: Store) -> list[list[int]]:
    """Each tile's x, y, width and height in pixels of the scene's own file."""
    scales = np.divide((scene.width, scene.height), scene_size(scene, store))
    starts, ends = (
        np.rint((np.reshape(corners, (-1, 2)) + far) * scales) for far in (0, store.settings.tile)
    )
    return np.hstack([starts, ends - starts]).astype(int).tolist()


def _parts(stored: list[StoredBlock], name: str) -> Iterator[tuple[Array, Array]]:
    """A product, one batch at a time: rows of the tile table, and their values."""
    targets, sources, start = defaultdict[Path, list[int]](list), defaultdict[Path, list[int]](list), 0
    for block in stored:
        if rows := block.products.get(name):
            targets[rows.batch] += range(start, start + len(block.corners))
            sources[rows.batch] += range(rows.start, rows.stop)
        start += len(block.corners)
    for batch, own in targets.items():
        yield np.array(own), arrays.read(batch / name)[sources[batch]]


def _present(stored: list[StoredBlock], name: str) -> Iterator[Array]:
    """The signatures of the tiles that have them, one batch at a time."""
    return (each[~np.isnan(each[:, 0, 0])] for _, each in _parts(stored, name))


def _gather(parts: Iterator[tuple[Array, Array]], count: int) -> Array | None:
    gathered = None
    for rows, values in parts:
        if gathered is None:
            gathered = np.full((count, *values.shape[1:]), np.nan, values.dtype)
        gathered[rows] = values
    return gathered


def white_levels(scenes: list[Scene]) -> dict[str, list[float]]:
    """Those in use for each data type, commonest first."""
    uses = Counter(use for scene in scenes for use in zip(scene.dtypes, scene.white_levels, strict=True))
    levels = defaultdict(list)
    for dtype, level in sorted(uses, key=lambda use: (-uses[use], use)):
        levels[dtype].append(level)
    return dict(levels)
