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
from wavcore.search.hits import COLUMNS, Table, own_name
from wavcore.store.snapshots import Snapshot, in_parts
from wavcore.store.tables import GEO_METADATA

_BOX_FIELDS = "x", "y", "width", "height"


def as_csv(table: Table) -> str:
    names, text = table.columns, io.StringIO()
    rows: list[Sequence[object]] = [names, *([row.cells.get(name) for name in names] for row in table.rows)]
    csv.writer(text).writerows([map(_inert, row) for row in rows])
    return text.getvalue()


def as_geojson(table: Table) -> str:
    """RFC 7946. A row with no footprint has no geometry."""
    shapes = (row.geometry for row in table.rows)
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__ if shape else None, "properties": row.cells}
        for row, shape in zip(table.rows, shapes, strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False)


def write_parquet(snapshot: Snapshot, methods: Sequence[Method], path: Path) -> None:
    """GeoParquet: a row for each tile, with a list of numbers for each term; null where the tile lacks it."""
    import pyarrow as pa
    import shapely
    from pyarrow import parquet

    from wavcore.rasters.footprints import footprints

    terms = dict.fromkeys(term for method in methods for term in snapshot.terms_of(snapshot.require(method)))
    taken = *COLUMNS, "tile_id", "geometry"
    others = {own_name(name, taken): cells for name, cells in snapshot.columns.items() if name != "label"}
    by_scene = pa.table({"scene": snapshot.scene_ids.tolist(), "label": snapshot.columns["label"], **others})

    def part(rows: Array) -> Any:
        scenes, *box = snapshot.tiles(rows).T
        columns = {name: by_scene[name].take(scenes) for name in by_scene.column_names}
        columns |= zip(_BOX_FIELDS, box, strict=True)
        places = snapshot.places(rows)
        columns |= {
            n: pa.array(each, from_pandas=True)
            for n, each in zip(("lon", "lat"), places[:, 0].T, strict=True)
        }
        columns["tile_id"] = snapshot.numbering.ids(rows)
        for term in terms:
            values = snapshot.signatures(term, rows).astype(np.float32).reshape(len(scenes), -1)
            values = snapshot.metric(term).exported(values) if term.learn else values
            starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
            columns[term.name] = pa.ListArray.from_arrays(
                starts, values.ravel(), mask=pa.array(np.isnan(values[:, 0]))
            )
        columns["geometry"] = pa.array(shapely.to_wkb(footprints(places)), pa.binary())
        return pa.table(columns)

    versions = {
        f"metric_version:{term.name}": _metric_version(snapshot, [term]) for term in terms if term.learn
    }
    schema = part(np.arange(1)).schema.with_metadata(
        {"metric_version": _metric_version(snapshot, terms)} | versions | GEO_METADATA
    )
    with parquet.ParquetWriter(path, schema) as file:
        for rows in in_parts(np.arange(snapshot.count)):
            file.write_table(part(rows))


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _metric_version(snapshot: Snapshot, terms: Iterable[Term]) -> str:
    """A name that two exports share only if these terms have the same definitions and metrics in both."""
    version = hashlib.sha256()
    for term in terms:
        version.update(f"{term.name}@{term.revision}".encode())
        metric = snapshot.metric(term) if term.learn else None
        for part in (metric.mean, metric.axes, metric.turn) if metric else ():
            version.update(b"" if part is None else part.tobytes())
    return version.hexdigest()[:16]
