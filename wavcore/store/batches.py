"""Batches: what one task made for a list of blocks. Each is written once, its record last."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wavcore.errors import DamageError
from wavcore.kernels import Array
from wavcore.locations import remove, subfolders
from wavcore.quantize import Coded
from wavcore.store import arrays
from wavcore.store.coded import read_coded, write_coded
from wavcore.store.integrity import check_sizes, seal
from wavcore.terms import Term
from wavcore.transforms import PackedSubbands

DISPARITY, _, MAPS = RELIEF = "disparity", "occluded", "maps"
PLACES, SIGNATURES = "places", "signatures"
_DAMAGE = "damage"
# Small chunks give one tile back quickly, but many small scenes must not flood the disk with files.
_SMALL_CHUNK, _MANY = 4 << 20, 128
Product = Array | PackedSubbands | Coded
"""A row for each tile: of its relief, its place, the coefficients of a view, or the signatures of a term."""


def coefficients_of(view: str) -> str:
    return f"coefficients/{view}"


def signatures_of(term: Term) -> str:
    return f"{SIGNATURES}/{term.name}" + f"@{term.revision}" * (term.revision > 1)


class BlockId(NamedTuple):
    scene_key: str
    number: int


class Rows(NamedTuple):
    batch: Path
    start: int
    stop: int


@dataclass
class StoredBlock:
    corners: list[list[int]]
    """The x and y of each tile that had data."""
    products: dict[str, Rows] = field(default_factory=dict)


Catalogue = Mapping[BlockId, StoredBlock]


def write_batch(
    path: Path, blocks: Sequence[tuple[BlockId, list[list[int]], Mapping[str, Product]]], names: list[str]
) -> None:
    """Store the products called `names` of blocks given as (id, tile corners, products)."""
    remove(path)  # of an attempt whose worker died
    arrays.make_group(path)
    for group in {Path(name).parent for name in names} - {Path()}:
        arrays.make_group(path / str(group))
    for name in names:
        if parts := [products[name] for _, corners, products in blocks if corners]:
            _write_product(path / name, parts, arrays.CHUNK_BYTES if len(blocks) > _MANY else _SMALL_CHUNK)
    listed = [
        {"scene": block.scene_key, "block": block.number, "tiles": corners} for block, corners, _ in blocks
    ]
    seal(path, products=names, blocks=listed)


def _write_product(path: Path, parts: list[Product], chunk_bytes: int) -> None:
    if packed := [part for part in parts if isinstance(part, PackedSubbands)]:
        arrays.make_group(path, shapes=packed[0].shapes.tolist())
        arrays.write(path / "codes", *(part.codes for part in packed), cold=True, chunk_bytes=chunk_bytes)
        arrays.write(path / "steps", *(part.steps for part in packed))
    elif coded := [part for part in parts if isinstance(part, Coded)]:
        write_coded(path, coded)
    else:
        compress, cold = path.name not in (MAPS, PLACES), path.name == DISPARITY
        arrays.write(path, *map(np.asarray, parts), cold=cold, compress=compress, chunk_bytes=chunk_bytes)


def _read_rows(name: str, rows: Rows) -> Array:
    return arrays.read(rows.batch / name, slice(rows.start, rows.stop))


def read_product(name: str, rows: Rows) -> Product:
    if not name.startswith(coefficients_of("")):
        return _read_rows(name, rows)
    record = arrays.attributes(rows.batch / name)
    if "quantizer" in record:
        return read_coded(rows.batch / name, record, slice(rows.start, rows.stop))
    shapes = np.array(record.get("shapes"))
    return PackedSubbands(_read_rows(f"{name}/codes", rows), _read_rows(f"{name}/steps", rows), shapes)


def read_catalogue(batches: Path, damaged: Collection[Path] = ()) -> dict[BlockId, StoredBlock]:
    """Where everything is, from the records of the finished batches. A sound copy wins over a damaged one."""
    catalogue: dict[BlockId, StoredBlock] = {}
    for batch in sorted(subfolders(batches), key=lambda batch: batch not in damaged):
        record, start = _record(batch), 0
        for listed in record.get("blocks", []):
            block = catalogue.setdefault(
                BlockId(listed["scene"], listed["block"]), StoredBlock(listed["tiles"])
            )
            rows = Rows(batch, start, start + len(listed["tiles"]))
            block.products.update(dict.fromkeys(record["products"], rows))
            start = rows.stop
    return catalogue


def find_damaged(batches: Path) -> set[Path]:
    """Those that have been marked, or that a listing shows to be."""
    damaged = set()
    for batch in subfolders(batches):
        try:
            if record := _record(batch):
                check_sizes(batch, record)
        except DamageError:
            damaged.add(batch)
        if record.get(_DAMAGE):
            damaged.add(batch)
    return damaged


def batch_of(batches: Path, path: Path) -> Path | None:
    """The one that holds a path, if any."""
    return next((each for each in (path, *path.parents) if each.parent == batches), None)


def mark_damaged(batch: Path, error: DamageError) -> None:
    if record := _record(batch):
        arrays.make_group(batch, **record | {_DAMAGE: error.cause})


def remove_unfinished(batches: Path) -> None:
    for batch in subfolders(batches):
        if not _record(batch):
            remove(batch)


def remove_batch(batch: Path) -> None:
    (batch / "zarr.json").unlink(missing_ok=True)  # first, so that a half-deleted batch is unfinished
    remove(batch)


def _record(batch: Path) -> dict[str, Any]:
    """One that cannot be read counts as none, so the batch is made again."""
    with suppress(DamageError):
        record = arrays.attributes(batch)
        return record if {"blocks", "products", "bytes"} <= record.keys() else {}
    return {}
