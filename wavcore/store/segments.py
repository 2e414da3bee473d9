"""A segment holds what a search needs of up to a million tiles: their table, signatures and index."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from wavcore.kernels import Array
from wavcore.methods import Signatures
from wavcore.methods.sketches import Sketch
from wavcore.store.bundles import Bundle, BundleDraft, drafting
from wavcore.store.indexes import Lists, ListsDraft
from wavcore.store.records import SegmentRecord
from wavcore.store.tables import GEO_METADATA

ID, BOX, PLACES = "tile", "box", "places"
"""With the names of terms, the columns of a segment."""

_AT_ONCE = 1 << 15
_BOX_FIELDS = "x", "y", "width", "height"
_TABLE = pa.schema(
    {
        "tile_id": pa.int64(),
        "scene": pa.string(),
        **dict.fromkeys(_BOX_FIELDS, pa.int32()),
        **dict.fromkeys(("lon", "lat"), pa.float64()),
        "geometry": pa.binary(),
    },
    GEO_METADATA,
)


class Segment:
    def __init__(self, path: Path) -> None:
        self.bundle = Bundle(path, SegmentRecord)
        self.lists = cache(self._lists)

    def has(self, column: str) -> bool:
        return self.bundle.has(_array(column))

    def read(self, column: str, rows: Array) -> Array:
        return self.bundle.read(_array(column), rows)

    def _lists(self, index: str) -> dict[int, Lists]:
        """By kind of tile."""
        bundle, kinds = self.bundle, self.bundle.record.kinds.get(index, [])
        return {
            kind: Lists(
                bundle.file(f"{index}.{kind}.faiss"), bundle.content(f"{index}.{kind}.bounds").view("<i8")
            )
            for kind in kinds
        }


class SegmentDraft:
    """Takes all its tiles, some at a time, and then makes each index."""

    def __init__(self, bundle: BundleDraft, table: Any) -> None:
        self._bundle, self._table = bundle, table
        self._count, self._terms = 0, set[str]()
        self.record = SegmentRecord()

    def add(self, scenes: list[str], shapes: Array, columns: Mapping[str, Array]) -> None:
        """For each tile: its scene's id, its footprint as WKB, and its row of each column that any has."""
        for name, values in columns.items():
            self._bundle.append(_array(name), values, at=self._count)
        self._count += len(scenes)
        self._terms |= columns.keys() - {ID, BOX, PLACES}
        for name in self._terms:
            self._bundle.pad(_array(name), self._count)
        centres = (pa.array(each, mask=np.isnan(each)) for each in columns[PLACES][:, 0].T)
        self._table.write_table(
            pa.table([columns[ID], scenes, *columns[BOX].T, *centres, shapes], schema=_TABLE)
        )

    def index(self, name: str, sketch: Sketch, trained: Array) -> None:
        by_kind = defaultdict[int, ListsDraft](lambda: ListsDraft(trained))
        for ids, signatures in self._stored(self._terms & sketch.widths.keys()):
            kinds, vectors = sketch.kinds(signatures), sketch.of_tiles(signatures)
            for kind in np.unique(kinds[kinds > 0]).tolist():
                by_kind[kind].add(vectors[kinds == kind], ids[kinds == kind])
        for kind, lists in by_kind.items():
            bounds = lists.write(self._bundle.folder / f"{name}.{kind}.faiss")
            (self._bundle.folder / f"{name}.{kind}.bounds").write_bytes(bounds.astype("<i8").data)
        self.record.kinds[name] = sorted(by_kind)

    def _stored(self, terms: set[str]) -> Iterator[tuple[Array, Signatures]]:
        for start in range(0, self._count if terms else 0, _AT_ONCE):
            stop = min(start + _AT_ONCE, self._count)
            signatures = {name: self._bundle.read(_array(name), start, stop) for name in terms}
            yield self._bundle.read(_array(ID), start, stop), signatures


@contextmanager
def new_segment(path: Path) -> Iterator[SegmentDraft]:
    with drafting(path) as bundle:
        with parquet.ParquetWriter(bundle.folder / "tiles.parquet", _TABLE, compression="zstd") as table:
            yield (draft := SegmentDraft(bundle, table))
        bundle.seal(draft.record)


def _array(column: str) -> str:
    return f"arrays/{column}"
