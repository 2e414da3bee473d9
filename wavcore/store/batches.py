"""A batch holds the products that one task made for some blocks. It is written once, its record last."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wavcore.describe.products import DISPARITY, MAPS, PLACES, SIGNATURES, Product, coefficients_of
from wavcore.locations import new_path
from wavcore.quantize import Coded
from wavcore.store import arrays, integrity
from wavcore.store.coded import read_coded, write_coded
from wavcore.store.records import BatchRecord, BlockRecord, CoefficientsRecord, read_record, write_group
from wavcore.transforms import PackedSubbands

# Small chunks give one tile back quickly, but many small scenes must not flood the disk with files.
_SMALL_CHUNK, _MANY_BLOCKS = 4 << 20, 128


class BlockId(NamedTuple):
    scene_key: str
    number: int


class Block(NamedTuple):
    id: BlockId
    corners: list[tuple[int, int]]
    """The x and y of each tile that has data."""
    products: Mapping[str, Product]


class Rows(NamedTuple):
    """Where a batch has some tiles."""

    batch: Path
    start: int
    stop: int


def write_batch(prefix: Path, blocks: Sequence[Block], products: Sequence[str]) -> str:
    """Store these products of each block, at a new path that starts so. Returns the batch's name."""
    write_group(batch := new_path(prefix))
    for group in {name.rpartition("/")[0] for name in products} - {""}:
        write_group(batch / group)
    chunk_bytes = arrays.CHUNK_BYTES if len(blocks) > _MANY_BLOCKS else _SMALL_CHUNK
    if with_data := [block for block in blocks if block.corners]:
        for name in products:
            _write_product(batch / name, [block.products[name] for block in with_data], chunk_bytes)
    records = [_record_of(block, products) for block in blocks]
    record = BatchRecord(products=list(products), blocks=records, bytes=integrity.sizes(batch))
    write_group(batch, **record.model_dump(exclude_defaults=True))
    return batch.name


def read_product(name: str, rows: Rows) -> Product:
    path, span = rows.batch / name, slice(rows.start, rows.stop)
    if not name.startswith(coefficients_of("")):
        return arrays.read(path, span)
    record = read_record(CoefficientsRecord, path)
    if record.quantizer:
        return read_coded(path, record, span)
    codes, steps = (arrays.read(path / part, span) for part in ("codes", "steps"))
    return PackedSubbands(codes, steps, np.array(record.shapes))


def _write_product(path: Path, parts: list[Product], chunk_bytes: int) -> None:
    """`parts` are its rows for each block, all of one type."""
    if packed := [part for part in parts if isinstance(part, PackedSubbands)]:
        write_group(path, shapes=packed[0].shapes.tolist())
        arrays.write(path / "codes", *(part.codes for part in packed), cold=True, chunk_bytes=chunk_bytes)
        arrays.write(path / "steps", *(part.steps for part in packed))
    elif coded := [part for part in parts if isinstance(part, Coded)]:
        write_coded(path, coded)
    else:
        compress, cold = path.name not in (MAPS, PLACES), path.name == DISPARITY
        arrays.write(path, *map(np.asarray, parts), cold=cold, compress=compress, chunk_bytes=chunk_bytes)


def _record_of(block: Block, products: Sequence[str]) -> BlockRecord:
    signatures = [name for name in products if name.startswith(SIGNATURES) and block.corners]
    blank = [name for name in signatures if np.isnan(np.asarray(block.products[name])[:, 0, 0]).all()]
    return BlockRecord(scene=block.id.scene_key, block=block.id.number, tiles=block.corners, blank=blank)
