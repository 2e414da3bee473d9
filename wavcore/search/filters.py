"""Which tiles a search may return."""

from collections.abc import Collection, Sequence

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.search import conditions
from wavcore.store.snapshots import Snapshot, in_parts


def allowed_tiles(
    snapshot: Snapshot,
    left_out: Collection[int],
    in_scenes: Sequence[str],
    where: Sequence[str],
    bbox: Sequence[float] | None,
) -> Array | None:
    """A mask of rows, or None for all. `left_out` holds the rows of scenes."""
    if not (left_out or in_scenes or where) and bbox is None:
        return None
    scenes = np.full(len(snapshot.scene_ids), not in_scenes)
    scenes[list(map(snapshot.scene_row, in_scenes))] = True
    scenes[list(left_out)] = False
    for condition in where:
        scenes &= conditions.matching(snapshot.columns, condition)
    return scenes.repeat(snapshot.table.counts) if bbox is None else _in_box(snapshot, scenes, bbox)


def _in_box(snapshot: Snapshot, scenes: Array, bbox: Sequence[float]) -> Array:
    """Only the scenes on its edge have their tiles looked at."""
    import shapely  # with PROJ, it would slow every other query

    from wavcore.rasters.footprints import boxes_of, within

    boxes, table = boxes_of(bbox), snapshot.table
    placed, outlines = np.array(table.column("placed")), shapely.from_wkb(table.column("geometry"))
    if not placed.any():
        raise WavdexError("No scene of this store has a longitude and latitude, so --bbox cannot apply.")
    inside = shapely.covers(boxes, outlines[:, None]).any(axis=1) & (placed == table.counts)
    near = shapely.intersects(boxes, outlines[:, None]).any(axis=1) | shapely.is_missing(outlines)
    allowed = (scenes & inside).repeat(table.counts)
    for rows in in_parts(np.flatnonzero((scenes & near & ~inside & (placed > 0)).repeat(table.counts))):
        allowed[rows] = within(snapshot.places(rows), bbox)
    return allowed
