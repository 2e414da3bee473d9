"""Hits and tiles for other programs: CSV, GeoJSON and Parquet."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Method, Term
from wavcore.search.results import Hit
from wavcore.store.snapshots import Snapshot, in_parts

_FIELDS = ("scene", "x", "y", "width", "height", "distance", "label", "lon", "lat")


def as_csv(hits: Sequence[Hit]) -> str:
    records, text = _records(hits), io.StringIO()
    names = list(dict.fromkeys(["rank", *_FIELDS, *(name for record in records for name in record)]))
    rows: list[Sequence[object]] = [names, *([record.get(name) for name in names] for record in records)]
    csv.writer(text).writerows([map(_inert, row) for row in rows])
    return text.getvalue()


def as_geojson(hits: Sequence[Hit]) -> str:
    """RFC 7946. A hit with no footprint has no geometry."""
    features = [
        {"type": "Feature", "geometry": _geometry(hit), "properties": record}
        for hit, record in zip(hits, _records(hits), strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False)


def write_parquet(snapshot: Snapshot, methods: Sequence[Method], path: Path) -> None:
    """A row for each tile, with a list of numbers for each term; null where the tile lacks it."""
    import pyarrow as pa
    from pyarrow import parquet

    terms = dict.fromkeys(term for method in methods for term in snapshot.terms_of(snapshot.require(method)))
    others = {_own_name(name): cells for name, cells in snapshot.columns.items() if name != "label"}
    by_scene = pa.table({"scene": snapshot.scene_ids.tolist(), "label": snapshot.columns["label"], **others})

    def part(rows: Array) -> Any:
        scenes, *box = snapshot.tiles(rows).T
        columns = {name: by_scene[name].take(scenes) for name in by_scene.column_names}
        columns |= zip(_FIELDS[1:5], box, strict=True)
        columns |= {
            n: pa.array(each, from_pandas=True)
            for n, each in zip(("lon", "lat"), snapshot.places(rows)[:, 0].T, strict=True)
        }
        columns["tile_id"] = snapshot.numbering.ids(rows)
        for term in terms:
            values = snapshot.signatures(term, rows).astype(np.float32).reshape(len(scenes), -1)
            values = snapshot.metric(term).exported(values) if term.learn else values
            starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
            columns[term.name] = pa.ListArray.from_arrays(
                starts, values.ravel(), mask=pa.array(np.isnan(values[:, 0]))
            )
        return pa.table(columns)

    versions = {
        f"metric_version:{term.name}": _metric_version(snapshot, [term]) for term in terms if term.learn
    }
    schema = part(np.arange(1)).schema.with_metadata(
        {"metric_version": _metric_version(snapshot, terms)} | versions
    )
    with parquet.ParquetWriter(path, schema) as file:
        for rows in in_parts(np.arange(snapshot.count)):
            file.write_table(part(rows))


def _records(hits: Sequence[Hit]) -> list[dict[str, Any]]:
    return [
        {"rank": rank, **{name: getattr(hit, name) for name in _FIELDS}}
        | {_own_name(name): cell for name, cell in hit.properties.items()}
        for rank, hit in enumerate(hits, 1)
    ]


def _own_name(column: str) -> str:
    """A manifest may have a `lon` or a `width` of its own."""
    return f"manifest_{column}" if column in ("rank", "tile_id", *_FIELDS) else column


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _geometry(hit: Hit) -> dict[str, Any] | None:
    from wavcore.rasters.footprints import footprint  # Shapely and PROJ would slow every other query

    if not hit.footprint or hit.lon is None or hit.lat is None:
        return None
    return footprint((hit.lon, hit.lat), hit.footprint).__geo_interface__


def _metric_version(snapshot: Snapshot, terms: Iterable[Term]) -> str:
    """A name that two exports share only if these terms have the same definitions and metrics in both."""
    version = hashlib.sha256()
    for term in terms:
        version.update(f"{term.name}@{term.revision}".encode())
        metric = snapshot.metric(term) if term.learn else None
        for part in (metric.mean, metric.axes, metric.turn) if metric else ():
            version.update(b"" if part is None else part.tobytes())
    return version.hexdigest()[:16]
