"""Naming a part of the archive by pixel or by longitude and latitude, and finding it there."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from wavcore.errors import WavdexError
from wavcore.search.dates import looks_like_date, period
from wavcore.search.ground import in_space, in_tile
from wavcore.search.queries import Query
from wavcore.sources.scenes import Scene
from wavcore.sources.versions import stamps
from wavcore.store.snapshots import Snapshot

_EDGE = 0.5 + 1e-4  # sides of a tile from its centre
_EDGE_BY_HEIGHTS = 0.75  # each tile of a pair with RPCs lies at its own height, which leaves cracks
_MOST_NAMED = 10
_DATE_COLUMN = re.compile(r"date|time|acqui|captur|taken|year")


class Tile(NamedTuple):
    """The stored tile that covers pixel (x, y) of a scene."""

    scene: str
    x: int = 0
    y: int = 0


class Place(NamedTuple):
    """The stored tile on a spot, in WGS 84 degrees: `Place(-81.66, 30.32)`.

    Where several scenes cover it, `scene` chooses one, or else the most recent is used.
    """

    lon: float
    lat: float
    scene: str | None = None


class Window(NamedTuple):
    """Any part of a stored scene, in pixels of its right file: `Window("harbour", 900, 300, 200, 150)`.

    It is read from the scene's own files, both of them for a pair.
    """

    scene: str
    x: int
    y: int
    width: int
    height: int


def tile_at(snapshot: Snapshot, scene: str, x: int, y: int) -> int:
    """The row of the tile whose corner is nearest to a pixel, among those that cover it."""
    rows = snapshot.rows_of_scene(snapshot.scene_row(scene))
    tiles = snapshot.tiles(rows)
    offsets = np.array([x, y]) - tiles[:, 1:3]
    covers = ((offsets >= 0) & (offsets < tiles[:, 3:])).all(axis=1)
    if not covers.any():
        raise WavdexError(f"No tile of scene {scene!r} covers pixel {x}, {y}.")
    return int(rows[covers][offsets[covers].sum(axis=1).argmin()])


def tile_on(snapshot: Snapshot, place: Place) -> tuple[int, list[str]]:
    """The row of the tile on a spot; and a note, if its scene was chosen among several."""
    if not any(snapshot.table.column("placed")):
        raise WavdexError("No scene of this store has a longitude and latitude, so --lonlat cannot apply.")
    found = _covering(snapshot, place.lon, place.lat)
    named = None if place.scene is None else snapshot.scene_row(place.scene)
    if not found:
        raise WavdexError(_off_the_archive(snapshot, place))
    if named in found:
        return found[named], []
    entries = {scene: snapshot.table.entry(scene) for scene in found}
    ages = {row: (_taken(e.scene), e.indexed or "", e.first_tile) for row, e in entries.items()}
    scenes = sorted(found, key=ages.__getitem__, reverse=True)
    ids = snapshot.scene_ids[scenes].tolist()
    if named is not None:
        raise WavdexError(f"Scene {place.scene!r} does not cover that spot. These do: {_listed(ids)}.")
    by_date = len({taken for taken, *_ in ages.values()}) > 1
    note = (
        f"Several scenes cover that spot, and {ids[0]!r} was {'taken' if by_date else 'indexed'} last. "
        f"--scene can name another: {_listed(ids[1:])}."
    )
    return found[scenes[0]], [note] * (len(scenes) > 1)


def window_query(scene: Scene, window: Window) -> tuple[Query, list[str]]:
    """The scene's own files as a query; and a note, if they are not as they were."""
    if not scene.width:
        raise WavdexError(f"Scene {scene.id!r} could not be indexed. {scene.failure}")
    for path, stamp in zip(scene.paths, stamps(scene.paths), strict=True):
        if not stamp:
            raise WavdexError(
                f"A window is read from the source, and {path} is no longer there. If it has moved, "
                f"`wavdex index` its new place. A stored tile of {scene.id!r} needs no source: use --at."
            )
    right, *left = scene.paths
    note = f"The files of {scene.id!r} have changed since they were indexed, and are read as they are now."
    query = Query(
        left[0] if left else right, right if left else None, window[1:], scene.white_level, scene.pixel_size
    )
    return query, [note] * (not scene.is_unchanged(scene.paths))


def _covering(snapshot: Snapshot, lon: float, lat: float) -> dict[int, int]:
    """By the row of each scene that covers a spot, that of its tile which has it most central."""
    import shapely  # it would slow every other query

    if not (abs(lon) <= 360 and abs(lat) <= 90):
        return {}
    table, point, found = snapshot.table, in_space(np.array([[lon, lat]])), {}
    outlines = shapely.from_wkb(table.column("geometry"))
    near = shapely.intersects_xy(outlines, (lon + 180) % 360 - 180, lat) | shapely.is_missing(outlines)
    for scene in np.flatnonzero(near & (np.array(table.column("placed")) > 0)).tolist():
        rows = snapshot.rows_of_scene(scene)
        offsets = np.abs(in_tile(in_space(snapshot.places(rows)), point)[:, 0])
        for edge in (_EDGE, *[_EDGE_BY_HEIGHTS] * snapshot.scene(scene).cameras):
            if (covers := (offsets <= edge).all(axis=1)).any():
                found[scene] = int(rows[covers][np.hypot(*offsets[covers].T).argmin()])
                break
    return found


def _off_the_archive(snapshot: Snapshot, place: Place) -> str:
    lon, lat, _ = place
    fault = f"No tile covers longitude {lon:.10g}, latitude {lat:.10g}."
    if _covering(snapshot, lat, lon):
        return (
            f"{fault} The two look swapped: longitude comes first, and one does cover {lat:.10g},{lon:.10g}."
        )
    if abs(lon) <= 90 < abs(lat) <= 180:
        return f"{fault} The two look swapped: longitude comes first, and a latitude is at most 90."
    return fault


def _taken(scene: Scene) -> datetime:
    """By its manifest's `date`, or else a column named like that; the earliest of all times if unknown."""
    for name in sorted(filter(_DATE_COLUMN.search, scene.properties), key=lambda name: name != "date"):
        with suppress(WavdexError):
            if looks_like_date(cell := scene.properties[name]):
                return period(cell).start
    return datetime.min


def _listed(ids: list[str]) -> str:
    more = len(ids) - _MOST_NAMED
    return ", ".join(ids[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
