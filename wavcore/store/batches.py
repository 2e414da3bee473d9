"""Batches: what one task made for a list of blocks. Each is written once, its record last."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.quantize import Coded
from wavcore.store import arrays
from wavcore.store.coded import read_coded, write_coded
from wavcore.transforms import PackedSubbands

DISPARITY, OCCLUDED, MAPS = RELIEF = "disparity", "occluded", "maps"
PLACES = "places"
Product = Array | PackedSubbands | Coded
"""A row for each tile: of its relief, its place, the coefficients of a view, or the signatures of a term."""


def coefficients_of(view: str) -> str:
    return f"coefficients/{view}"


def signatures_of(term: str) -> str:
    return f"signatures/{term}"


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


def write_batch(
    path: Path, blocks: Sequence[tuple[BlockId, list[list[int]], Mapping[str, Product]]], names: list[str]
) -> None:
    """Store the products called `names` of blocks given as (id, tile corners, products)."""
    shutil.rmtree(path, ignore_errors=True)  # of an attempt whose worker died
    arrays.make_group(path)
    for group in {Path(name).parent for name in names} - {Path()}:
        arrays.make_group(path / group)
    for name in names:
        if parts := [products[name] for _, corners, products in blocks if corners]:
            _write_product(path / name, parts)
    listed = [
        {"scene": block.scene_key, "block": block.number, "tiles": corners} for block, corners, _ in blocks
    ]
    arrays.make_group(path, products=names, blocks=listed)


def _write_product(path: Path, parts: list[Product]) -> None:
    if packed := [part for part in parts if isinstance(part, PackedSubbands)]:
        arrays.make_group(path, shapes=packed[0].shapes.tolist())
        arrays.write(path / "codes", *(part.codes for part in packed))
        arrays.write(path / "steps", *(part.steps for part in packed))
    elif coded := [part for part in parts if isinstance(part, Coded)]:
        write_coded(path, coded)
    else:
        arrays.write(path, *map(np.asarray, parts), compress=path.name not in (MAPS, PLACES))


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


def read_catalogue(batches: Path) -> dict[BlockId, StoredBlock]:
    """Where everything is, from the records of the finished batches."""
    catalogue: dict[BlockId, StoredBlock] = {}
    for batch in _folders(batches):
        record, start = arrays.attributes(batch), 0
        for listed in record.get("blocks", []):
            block = catalogue.setdefault(
                BlockId(listed["scene"], listed["block"]), StoredBlock(listed["tiles"])
            )
            rows = Rows(batch, start, start + len(listed["tiles"]))
            block.products.update(dict.fromkeys(record["products"], rows))
            start = rows.stop
    return catalogue


def remove_unused(
    batches: Path, catalogue: Mapping[BlockId, StoredBlock], scene_keys: Collection[str]
) -> None:
    """Delete unfinished batches, and those that serve none of these scenes."""
    in_use = {
        rows.batch
        for block, stored in catalogue.items()
        if block.scene_key in scene_keys
        for rows in stored.products.values()
    }
    for batch in set(_folders(batches)) - in_use:
        (batch / "zarr.json").unlink(missing_ok=True)  # first, so that a half-deleted batch is unfinished
        shutil.rmtree(batch)


def _folders(batches: Path) -> list[Path]:
    return sorted(path for path in batches.glob("*") if path.is_dir())
