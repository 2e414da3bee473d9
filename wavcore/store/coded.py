"""Quantized coefficients on disk: one range-coded stream for each tile, and its side information."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from wavcore.errors import DamageError
from wavcore.kernels import Array
from wavcore.quantize import Coded, entropy
from wavcore.store import arrays
from wavcore.store.records import BatchRecord, CoefficientsRecord, read_record, write_group
from wavcore.transforms import Subbands


def write_coded(path: Path, parts: Sequence[Coded]) -> None:
    first = parts[0]
    spans = Subbands(first.indices, first.shapes).spans
    streams = [entropy.encode(indices, spans) for part in parts for indices in part.indices]
    bits = sum(float(part.bits().sum()) for part in parts)
    write_group(path, shapes=first.shapes.tolist(), quantizer=first.quantizer, bits=bits, tiles=len(streams))
    ends = np.cumsum([0, *map(len, streams)])
    arrays.write(path / "words", np.concatenate(streams))
    arrays.write(
        path / "streams", np.column_stack([ends[:-1], ends[1:], [*map(_checksum, streams)]]), by_column=True
    )
    arrays.write(path / "side", *(part.side for part in parts), by_column=True)
    arrays.write(path / "means", *(part.means for part in parts))


def read_coded(path: Path, record: CoefficientsRecord, rows: slice) -> Coded:
    streams, side, means = (arrays.read(path / name, rows) for name in ("streams", "side", "means"))
    first, shapes = streams[0, 0], np.array(record.shapes)
    words, spans, indices = (
        arrays.read(path / "words", slice(first, streams[-1, 1])),
        Subbands(side, shapes).spans,
        [],
    )
    for start, stop, checksum in streams:
        stream = words[start - first : stop - first]
        if _checksum(stream) != checksum:
            raise DamageError(path / "words", "a chunk is missing")
        indices.append(entropy.decode(stream, spans))
    return Coded(record.quantizer, np.array(indices), side, means, shapes)


def coded_sizes(batches: Iterable[Path]) -> dict[str, dict[str, float]]:
    """By view: the entropy estimate and the files, in bytes per pixel. Colour counts as right."""
    totals: dict[str, dict[str, float]] = {}
    for batch in batches:
        sizes = read_record(BatchRecord, batch).bytes
        for group in (part.removesuffix("/words") for part in sizes if part.endswith("/words")):
            record, view = read_record(CoefficientsRecord, batch / group), Path(group).name
            total = totals.setdefault("right" if view == "colour" else view, defaultdict(float))
            total["estimated"] += record.bits / 8
            total["stored"] += sum(size for part, size in sizes.items() if f"{part}/".startswith(f"{group}/"))
            total["pixels"] += (view != "colour") * record.tiles * int(np.prod(record.shapes, axis=1).sum())
    return {
        view: {name: total[name] / total["pixels"] for name in ("estimated", "stored")}
        for view, total in totals.items()
    }


def _checksum(words: Array) -> int:
    return zlib.crc32(words.astype("<u4").tobytes())
