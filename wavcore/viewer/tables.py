"""Hits and tiles for other programs: CSV, GeoJSON and Parquet."""

import csv
import io
import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from wavcore.archive.results import Hit
from wavcore.methods import Method
from wavcore.store.snapshots import Snapshot

_FIELDS = ("scene", "x", "y", "width", "height", "distance", "label", "lon", "lat")
_ROWS_AT_ONCE = 1 << 16


def as_csv(hits: Sequence[Hit]) -> str:
    records, text = _records(hits), io.StringIO()
    names = list(dict.fromkeys(["rank", *_FIELDS, *(name for record in records for name in record)]))
    rows: list[Sequence[object]] = [names, *([record.get(name) for name in names] for record in records)]
    csv.writer(text).writerows([map(_inert, row) for row in rows])
    return text.getvalue()


def as_geojson(hits: Sequence[Hit]) -> str:
    """RFC 7946. A hit with no footprint has no geometry."""
    features = [
        {"type": "Feature", "geometry": hit.footprint and _polygon(hit.footprint), "properties": record}
        for hit, record in zip(hits, _records(hits), strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False)


def write_parquet(snapshot: Snapshot, methods: Sequence[Method], path: Path) -> None:
    """A row for each tile, with a list of numbers for each term; null where the tile lacks it."""
    import pyarrow as pa
    from pyarrow import parquet

    terms = dict.fromkeys(term for method in methods for term in snapshot.require(method).terms)
    others = {_own_name(name): cells for name, cells in snapshot.columns.items() if name != "label"}
    by_scene = pa.table({"scene": snapshot.scene_ids.tolist(), "label": snapshot.columns["label"], **others})

    def part(rows: slice) -> Any:
        scenes, *box = snapshot.tiles[rows].T
        columns = {name: by_scene[name].take(scenes) for name in by_scene.column_names}
        columns |= zip(_FIELDS[1:5], box, strict=True)
        columns |= {
            n: pa.array(each, from_pandas=True)
            for n, each in zip(("lon", "lat"), snapshot.places[rows, 0].T, strict=True)
        }
        for term in terms:
            values = snapshot.signatures(term)[rows].astype(np.float32).reshape(len(scenes), -1)
            starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
            columns[term.name] = pa.ListArray.from_arrays(
                starts, values.ravel(), mask=pa.array(np.isnan(values[:, 0]))
            )
        return pa.table(columns)

    with parquet.ParquetWriter(path, part(slice(1)).schema) as file:
        for start in range(0, len(snapshot.tiles), _ROWS_AT_ONCE):
            file.write_table(part(slice(start, start + _ROWS_AT_ONCE)))


def _records(hits: Sequence[Hit]) -> list[dict[str, Any]]:
    return [
        {"rank": rank, **{name: getattr(hit, name) for name in _FIELDS}}
        | {_own_name(name): cell for name, cell in hit.properties.items()}
        for rank, hit in enumerate(hits, 1)
    ]


def _own_name(column: str) -> str:
    """A manifest may have a `lon` or a `width` of its own."""
    return f"manifest_{column}" if column in ("rank", *_FIELDS) else column


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _polygon(corners: list[list[float]]) -> dict[str, Any]:
    """Anticlockwise, and cut in two at the antimeridian."""
    ring = np.array([*corners, corners[0]])
    ring[:, 0] = np.unwrap(ring[:, 0], period=360)
    ring[:, 0] += 360 * (ring[:, 0].min() < -180) - 360 * (ring[:, 0].min() >= 180)
    x, y = (ring - ring[0]).T
    ring = ring if x[:-1] @ y[1:] > x[1:] @ y[:-1] else ring[::-1]
    if ring[:, 0].max() <= 180:
        return {"type": "Polygon", "coordinates": [ring.tolist()]}
    west: list[list[float]] = []
    east: list[list[float]] = []
    for (x0, y0), (x1, y1) in pairwise(ring.tolist()):
        (west if x0 <= 180 else east).append([x0 - 360 * (x0 > 180), y0])
        if (x0 <= 180) != (x1 <= 180):
            crossing = y0 + (y1 - y0) * (180 - x0) / (x1 - x0)
            west.append([180, crossing])
            east.append([-180, crossing])
    return {"type": "MultiPolygon", "coordinates": [[[*part, part[0]]] for part in (west, east)]}
