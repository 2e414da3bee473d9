"""What a search returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Method
from wavcore.search.queries import Query
from wavcore.store.snapshots import Snapshot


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


@dataclass(frozen=True)
class Results:
    method: str
    hits: list[Hit]
    """Best first. Re-ranking may put a hit ahead of one at a smaller distance."""
    notes: list[str]
    query: Query | Hit = field(repr=False, compare=False)
    """The first example."""
    used: Method = field(repr=False, compare=False)
    signatures: Mapping[str, Array] = field(repr=False, compare=False)
    """Of the examples, the `wanted` ones first."""
    wanted: int


def hits_at(snapshot: Snapshot, rows: Sequence[int] | Array, distances: Iterable[float]) -> list[Hit]:
    hits, tiles, places = [], snapshot.tiles(rows).tolist(), snapshot.places(rows)
    for (scene, x, y, width, height), place, distance in zip(tiles, places, distances, strict=True):
        entry = snapshot.table.entry(scene)
        hit = Hit(
            entry.scene.id, x, y, width, height, distance, entry.label, properties={**entry.scene.properties}
        )
        (lon, lat), *corners = place.tolist()
        hits.append(hit if np.isnan(place).any() else replace(hit, lon=lon, lat=lat, footprint=corners))
    return hits
