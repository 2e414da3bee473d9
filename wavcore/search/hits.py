"""A tile that a search found, and hits as the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.store.snapshots import Snapshot

_FIELDS = ("scene", "x", "y", "width", "height", "distance", "label", "lon", "lat", "score")
COLUMNS = ("rank", *_FIELDS, "folded")
"""Those of every table of hits. The manifest's follow."""


@dataclass(frozen=True)
class Hit:
    scene: str
    x: int
    y: int
    width: int
    height: int
    """The tile, in pixels of the scene's right file."""
    distance: float
    label: str
    lon: float | None = None
    lat: float | None = None
    """Of its centre, in WGS 84 degrees, if the scene has a CRS or RPCs."""
    footprint: list[list[float]] | None = None
    """Its four corners likewise."""
    properties: dict[str, str] = field(default_factory=dict, hash=False)
    """The scene's other columns in its manifest."""
    score: float = 1.0
    """From 0 to 1. At 0.5 it is as alike as a typical tile and the nearest fiftieth of the archive."""
    folded: list[Hit] = field(default_factory=list, repr=False, compare=False)
    """The tiles of the same place that it stands for, best first: neighbours, copies and other dates."""

    @property
    def also_in(self) -> list[str]:
        """The other scenes among those `folded`."""
        return list(dict.fromkeys(each.scene for each in self.folded if each.scene != self.scene))

    @property
    def geometry(self) -> Any:
        """Its footprint as a Shapely polygon, cut in two at the antimeridian; None if it has no place."""
        if not self.footprint or self.lon is None or self.lat is None:
            return None
        from wavcore.rasters.footprints import footprint  # Shapely and PROJ would slow every other query

        return footprint((self.lon, self.lat), self.footprint)


def hits_at(
    snapshot: Snapshot, rows: Sequence[int] | Array, distances: Array | float = 0, scores: Array | float = 1
) -> list[Hit]:
    """By default as examples, which are wholly like themselves."""
    hits, tiles, places = [], snapshot.tiles(rows).tolist(), snapshot.places(rows)
    likenesses = (np.broadcast_to(each, len(tiles)).astype(float).tolist() for each in (distances, scores))
    for (scene, *box), place, distance, score in zip(tiles, places, *likenesses, strict=True):
        entry, (x, y, width, height) = snapshot.table.entry(scene), box
        properties = {**entry.scene.properties}
        hit = Hit(
            entry.scene.id, x, y, width, height, distance, entry.label, properties=properties, score=score
        )
        (lon, lat), *corners = place.tolist()
        hits.append(hit if np.isnan(place).any() else replace(hit, lon=lon, lat=lat, footprint=corners))
    return hits


class Row(NamedTuple):
    cells: dict[str, Any]
    hit: Hit | None = None

    @property
    def geometry(self) -> Any:
        return self.hit.geometry if self.hit else None


class Table(NamedTuple):
    """What CSV, GeoJSON and a GeoDataFrame are made from."""

    first_columns: Sequence[str]
    """Those that it has even without rows."""
    rows: list[Row]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.first_columns, *(name for row in self.rows for name in row.cells)]))

    def to_geodataframe(self) -> Any:
        try:
            import geopandas
        except ImportError:
            raise WavdexError("A GeoDataFrame needs GeoPandas: pip install geopandas") from None
        cells = {
            own_name(name, ["geometry"]): [row.cells.get(name) for row in self.rows] for name in self.columns
        }
        shapes = [row.geometry for row in self.rows]
        return geopandas.GeoDataFrame(cells, geometry=geopandas.GeoSeries(shapes, crs="EPSG:4326"))


def table_of(hits: Sequence[Hit], **leading: Any) -> Table:
    """A row for each hit, perhaps after some cells that all have."""
    columns, rows = (*leading, *COLUMNS), []
    for rank, hit in enumerate(hits, 1):
        cells = {**leading, "rank": rank, **{name: getattr(hit, name) for name in _FIELDS}}
        cells["folded"] = "; ".join(f"{each.scene}@{each.x},{each.y}" for each in hit.folded)
        cells |= {own_name(name, (*columns, "tile_id")): cell for name, cell in hit.properties.items()}
        rows.append(Row(cells, hit))
    return Table(columns, rows)


def own_name(column: str, taken: Sequence[str]) -> str:
    """A manifest may have a `lon` or a `width` of its own."""
    return f"manifest_{column}" if column in taken else column
