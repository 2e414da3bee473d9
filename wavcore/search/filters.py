"""Which tiles a search may return."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.search import conditions
from wavcore.search.dates import moment
from wavcore.store.snapshots import Snapshot, in_parts


@dataclass(frozen=True)
class Filters:
    """A tile has to pass all of them."""

    other_scenes: bool = False
    """Leaves out the scenes that the wanted examples come from, and their copies."""
    not_scenes: Sequence[str] = ()
    in_scenes: Sequence[str] = ()
    where: Sequence[str] = ()
    """Conditions such as `date=2021..2022-06`."""
    bbox: Sequence[float] | None = None
    """West, south, east and north, in degrees."""
    within: Any = None
    """GeoJSON: a file's name, bytes, a mapping, or anything with `__geo_interface__`."""
    since: str | date | None = None
    """Keeps the scenes that were indexed after this date began, or after this time."""


class Scope:
    """What some filters leave of a snapshot. It is worked out once, however many searches share it."""

    def __init__(self, snapshot: Snapshot, filters: Filters) -> None:
        self._snapshot, self.filters = snapshot, filters
        self.notes: list[str] = []
        scenes = np.full(len(snapshot.scene_ids), not filters.in_scenes)
        scenes[list(map(snapshot.scene_row, filters.in_scenes))] = True
        scenes[list(map(snapshot.scene_row, filters.not_scenes))] = False
        for condition in filters.where:
            scenes &= conditions.matching(snapshot.columns, condition)
        if filters.since is not None:
            scenes &= self._indexed_after(moment(filters.since))
        self._tiles = None if scenes.all() else scenes.repeat(snapshot.table.counts)
        for option, area in _areas(filters).items():
            if not any(snapshot.table.column("placed")):
                raise WavdexError(
                    f"No scene of this store has a longitude and latitude, so {option} cannot apply."
                )
            inside = _in_area(snapshot, scenes, area)
            if scenes.any() and not inside.any():
                self.notes.append(
                    f"No tile is left in the area of {option}. Does longitude come first in it?"
                )
            self._tiles = inside if self._tiles is None else self._tiles & inside

    def allowed(self, left_out: Collection[int] = ()) -> Array | None:
        """A mask of rows, or None for all. `left_out` holds the rows of further scenes."""
        if not left_out:
            return self._tiles
        tiles = np.ones(self._snapshot.count, bool) if self._tiles is None else self._tiles.copy()
        for scene in left_out:
            tiles[self._snapshot.rows_of_scene(scene)] = False
        return tiles

    def _indexed_after(self, start: datetime) -> Array:
        table = self._snapshot.table
        times = table.column("indexed")
        if undated := sum(bool(tiles) and not time for tiles, time in zip(table.counts, times, strict=True)):
            self.notes.append(
                f"The store does not say when {undated:,} of its scenes were indexed, "
                "so --since takes them as older and leaves them out."
            )
        return np.array([bool(time) and datetime.fromisoformat(time) >= start for time in times], bool)


def _areas(filters: Filters) -> dict[str, Any]:
    """By the option that gave each."""
    if filters.bbox is None and filters.within is None:
        return {}
    from wavcore.search.areas import box_area, geojson_area  # Shapely and PROJ would slow every other query

    given = {"--bbox": (filters.bbox, box_area), "--within": (filters.within, geojson_area)}
    return {option: read(value) for option, (value, read) in given.items() if value is not None}


def _in_area(snapshot: Snapshot, scenes: Array, area: Any) -> Array:
    """Only the scenes on its edge have their tiles looked at."""
    import shapely

    from wavcore.rasters.footprints import reaching

    table = snapshot.table
    placed, outlines = np.array(table.column("placed")), shapely.from_wkb(table.column("geometry"))
    inside = shapely.covers(area, outlines) & (placed == table.counts)
    near = shapely.intersects(area, outlines) | shapely.is_missing(outlines)
    allowed = (scenes & inside).repeat(table.counts)
    for rows in in_parts(np.flatnonzero((scenes & near & ~inside & (placed > 0)).repeat(table.counts))):
        allowed[rows] = reaching(snapshot.places(rows), area)
    return allowed
