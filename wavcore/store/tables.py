"""The scene table, which is GeoParquet in parts. A run writes only the parts that change."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from pyarrow import parquet

from wavcore.errors import DamageError, StoreError
from wavcore.locations import new_path, write_whole
from wavcore.sources.scenes import Scene
from wavcore.store.records import TablePart, parsed

# Nothing else tells which batches to keep, so each part is stored twice.
_COPIES = "scenes.parquet", "spare"
_GEOMETRY = {"encoding": "WKB", "geometry_types": []}  # in longitude and latitude, which is the default
GEO_METADATA = {
    "geo": json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": _GEOMETRY}})
}


@dataclass
class Entry:
    """A scene, and what the store holds of it."""

    scene: Scene
    label: str = ""
    first_tile: int = 0
    tiles: int = 0
    """They have consecutive ids. There are none unless all its blocks are stored."""
    products: list[str] = field(default_factory=list)
    """Those that every block has."""
    terms: list[str] = field(default_factory=list)
    """Those that any of its tiles can be searched by."""
    batches: list[str] = field(default_factory=list)
    placed: int = 0
    """How many of its tiles have a longitude and latitude."""
    geometry: bytes | None = None
    """Their outline, as WKB. Format 1 has none."""
    indexed: str | None = None
    """When they became searchable, in ISO 8601 and UTC."""
    fingerprint: str | None = None
    """A hash of their signatures, which a copy shares. Older stores have neither of these."""

    @property
    def ids(self) -> range:
        return range(self.first_tile, self.first_tile + self.tiles)


_TEXTS = pa.list_(pa.string())
_FIELDS = {
    "label": pa.string(),
    "first_tile": pa.int64(),
    "tiles": pa.int64(),
    "products": _TEXTS,
    "terms": _TEXTS,
    "batches": _TEXTS,
    "placed": pa.int64(),
    "geometry": pa.binary(),
    "indexed": pa.string(),
    "fingerprint": pa.string(),
}
_SCHEMA = pa.schema({"id": pa.string(), **_FIELDS, "record": pa.string()}, GEO_METADATA)


class SceneTable:
    """Its rows are in order of id. Records are parsed on first use."""

    def __init__(self, parts: Iterable[Any], folder: Path) -> None:
        """From Arrow tables, which were read in `folder`."""
        parts, self._folder = list(parts), folder
        # The columns that an older part lacks become null.
        self._table = pa.concat_tables([as_table([]), *parts], promote_options="default")
        self.ids_by_part: list[list[str]] = [part["id"].to_pylist() for part in parts]
        ids = [each for part in self.ids_by_part for each in part]
        self._order = np.array(sorted(range(len(ids)), key=ids.__getitem__), int)
        self.ids = np.array(ids, np.dtypes.StringDType())[self._order]
        self.first_tiles, self.counts = (np.array(self.column(n), int) for n in ("first_tile", "tiles"))
        self.entry = lru_cache(1024)(self._entry)

    def column(self, name: str) -> list[Any]:
        cells = self._table[name].to_pylist()
        return [cells[place] for place in self._order]

    @cached_property
    def entries(self) -> list[Entry]:
        rows = self._table.to_pylist()
        return [self._parsed(rows[place]) for place in self._order]

    def _entry(self, row: int) -> Entry:
        return self._parsed(self._table.slice(self._order[row], 1).to_pylist()[0])

    def _parsed(self, row: dict[str, Any]) -> Entry:
        return parsed(Entry, row | {"scene": json.loads(row["record"])}, self._folder)


def as_table(entries: Sequence[Entry]) -> Any:
    columns = {name: [getattr(entry, name) for entry in entries] for name in _FIELDS}
    columns["id"] = [entry.scene.id for entry in entries]
    columns["record"] = [json.dumps(vars(entry.scene)) for entry in entries]
    return pa.table(columns, _SCHEMA)


def write_part(prefix: Path, entries: Sequence[Entry]) -> TablePart:
    parquet.write_table(as_table(entries), file := pa.BufferOutputStream(), compression="zstd")
    folder, content = new_path(prefix), file.getvalue().to_pybytes()
    for copy in _COPIES:
        write_whole(folder / copy, content, durable=True)
    return TablePart(name=folder.name, checksum=xxhash.xxh3_64_hexdigest(content))


def read_part(folder: Path, part: TablePart) -> Any:
    for copy in _COPIES:
        with suppress(DamageError):
            return parquet.ParquetFile(pa.BufferReader(_read_copy(folder, part, copy))).read(
                use_threads=False
            )
    raise StoreError(
        f"Both lists of scenes in {folder / part.name} are lost. Restore one, or index into a new store."
    )


def check_part(folder: Path, part: TablePart) -> None:
    for copy in _COPIES:
        _read_copy(folder, part, copy)


def _read_copy(folder: Path, part: TablePart, copy: str) -> bytes:
    with suppress(FileNotFoundError):
        if xxhash.xxh3_64_hexdigest(content := (folder / part.name / copy).read_bytes()) == part.checksum:
            return content
    raise DamageError(folder / part.name / copy, "it is missing or has changed")
