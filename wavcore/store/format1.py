"""A store of format 1, whose snapshot is a Zarr group with an array for each column.

It is read as it is. Its first run publishes the same batches as segments.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from wavcore.errors import DamageError, StoreError
from wavcore.kernels import Array
from wavcore.locations import listing, subfolders, write_whole
from wavcore.methods import Method, Term
from wavcore.metrics.learning import Metric
from wavcore.rasters.georeference import wrapped
from wavcore.rasters.radiometry import BYTE_LEVEL
from wavcore.sources.scenes import LABELLINGS, Scene
from wavcore.store import arrays, integrity
from wavcore.store.dimensions import dimensions
from wavcore.store.records import (
    RECORD,
    BatchRecord,
    Contents,
    ListedSegment,
    Record,
    parsed,
    read_record,
    write_group,
)
from wavcore.store.root import RESULTS, SNAPSHOTS, Store
from wavcore.store.segments import BOX, PLACES
from wavcore.store.tables import Entry


class SnapshotRecord(Record):
    methods: list[str]
    terms: list[str]
    labelling: str
    white_levels: dict[str, list[float]]
    bytes: dict[str, int]


class _MetricRecord(Record):
    radius: float


class FormerSnapshot:
    """Stands for both a segment and a version of the metric. Each array is read whole on first use."""

    def __init__(self, store: Store) -> None:
        self._path = store.snapshot_folder
        self._column, self.metric = cache(self._read_column), cache(self._metric)
        record, count = read_record(SnapshotRecord, self._path), len(self._column(BOX))
        self.contents = Contents(
            **record.model_dump(include={"methods", "labelling", "white_levels"}),
            terms=dict.fromkeys(record.terms, 1),
            outdated=True,
            segments=[ListedSegment(name="", ids=[(0, count)])],
            next_id=count,
        )

    def has(self, column: str) -> bool:
        return column in (BOX, PLACES) or column in self.contents.terms

    def read(self, column: str, rows: Array) -> Array:
        return self._column(column)[rows]

    def _read_column(self, column: str) -> Array:
        if column == BOX:
            return arrays.read(self._path / "tiles")[:, 1:]
        if column == PLACES:
            places = arrays.read(self._path / "places")
            return np.stack([wrapped(places[..., 0]), places[..., 1]], axis=-1)
        return arrays.read(self._path / "signatures" / column)

    def _metric(self, term: str) -> Metric:
        path = self._path / "metrics" / term
        return Metric(
            arrays.read(path / "mean"), arrays.read(path / "axes"), read_record(_MetricRecord, path).radius
        )


def entries(store: Store) -> list[Entry]:
    """They name no batches. A tile's id is its row."""
    scenes, labelling = _scenes(store), store.record.labelling
    counts = placed = np.zeros(len(scenes), int)
    with suppress(DamageError):  # a run can do without these
        owners, places = (arrays.read(store.snapshot_folder / name) for name in ("tiles", "places"))
        counts = np.bincount(owners[:, 0], minlength=len(scenes))
        if len(places):
            placed = np.bincount(owners[~np.isnan(places).any(axis=(1, 2)), 0], minlength=len(scenes))
        labelling = read_record(SnapshotRecord, store.snapshot_folder).labelling
    return [
        Entry(scene, LABELLINGS[labelling](scene), int(stop - count), int(count), placed=int(on_earth))
        for scene, count, stop, on_earth in zip(scenes, counts, np.cumsum(counts), placed, strict=True)
    ]


def _scenes(store: Store) -> list[Scene]:
    folder = store.snapshot_folder / "scenes"
    for copy in ("record", "spare"):
        with suppress(DamageError):
            return [_scene_from(json.loads(text), store, folder) for text in arrays.read(folder / copy)]
    raise StoreError(f"Both lists of scenes in {folder} are lost. Restore one, or index into a new store.")


def _scene_from(record: Mapping[str, Any], store: Store, folder: Path) -> Scene:
    """The archive then had one white level for each data type, and a failure stood by the stamps alone."""
    scene = parsed(Scene, {**record, "tried": ""}, folder)
    given = scene.white_level or store.settings.white_level
    scene.white_levels = [given or store.record.white_levels.get(dtype, BYTE_LEVEL) for dtype in scene.dtypes]
    scene.cameras = scene.needs_heights
    scene.from_manifest = scene.source.lower().endswith((".csv", ".tsv", ".txt"))
    scene.tried = scene.attempt if scene.failure and record["tried"] == scene.stamps else ""
    return scene


def as_first_defined(method: Method) -> Method:
    """With the tiles' own gain and offset, and with relief in metres or pixels as it came."""
    return method.with_terms(_first_revision)


def _first_revision(term: Term) -> Term:
    views = ("height",) if term.in_metres else term.views
    return replace(term, views=views, standardised=False, in_metres=None, revision=1)


def batches(store: Store) -> list[str]:
    """Format 1 lists them nowhere, and nor does any store before its first snapshot."""
    return [batch.name for batch in subfolders(store.batches)]


def check_snapshot(store: Store) -> None:
    integrity.check_content(store.snapshot_folder, read_record(SnapshotRecord, store.snapshot_folder).bytes)


def name_dimensions(batch: Path) -> None:
    """This changes the sizes in its record, so they are left out meanwhile, in case of a kill."""
    record = read_record(BatchRecord, batch).model_dump(exclude_defaults=True)
    write_group(batch, **record | {"bytes": {}})
    for name in (name for name in listing(batch) if name.endswith(f"/{RECORD}")):
        metadata = json.loads((path := batch / name).read_bytes())
        if metadata["node_type"] == "array" and not metadata.get("dimension_names"):
            metadata["dimension_names"] = dimensions(path.parent.name, len(metadata["shape"]))
            write_whole(path, json.dumps(metadata).encode())
    write_group(batch, **record | {"bytes": integrity.sizes(batch)})


def spent_parts(store: Store) -> list[str]:
    """Its snapshots, but for any evaluation results and the tables that say what their rows are."""
    spent, kept = [], (*RESULTS, "tiles", "scenes")
    for snapshot in (each for each in subfolders(store.path / SNAPSHOTS) if each.name.isdecimal()):
        names, folder = [part.name for part in subfolders(snapshot)], f"{SNAPSHOTS}/{snapshot.name}"
        spent += [f"{folder}/{n}" for n in names if n not in kept] if set(RESULTS) & set(names) else [folder]
    return spent
