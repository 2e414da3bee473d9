"""Quantized coefficients on disk: one range-coded stream for each tile, and its side information."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wavcore.kernels import Array
from wavcore.quantize import Coded, entropy
from wavcore.store import arrays
from wavcore.transforms import Subbands


def write_coded(path: Path, parts: Sequence[Coded]) -> None:
    first = parts[0]
    spans = Subbands(first.indices, first.shapes).spans
    streams = [entropy.encode(indices, spans) for part in parts for indices in part.indices]
    bits = sum(float(part.bits().sum()) for part in parts)
    arrays.make_group(path, shapes=first.shapes.tolist(), quantizer=first.quantizer, bits=bits)
    ends = np.cumsum([0, *map(len, streams)])
    arrays.write(path / "words", np.concatenate(streams))
    arrays.write(
        path / "streams", np.column_stack([ends[:-1], ends[1:], [*map(_checksum, streams)]]), compress=True
    )
    arrays.write(path / "side", *(part.side for part in parts), compress=True)
    arrays.write(path / "means", *(part.means for part in parts))


def read_coded(path: Path, record: Mapping[str, Any], rows: slice) -> Coded:
    streams, side, means = (arrays.read(path / name, rows) for name in ("streams", "side", "means"))
    first, shapes = streams[0, 0], np.array(record["shapes"])
    words, spans, indices = (
        arrays.read(path / "words", slice(first, streams[-1, 1])),
        Subbands(side, shapes).spans,
        [],
    )
    for start, stop, checksum in streams:
        stream = words[start - first : stop - first]
        if _checksum(stream) != checksum:
            raise arrays.damaged(path / "words", "a chunk is missing")
        indices.append(entropy.decode(stream, spans))
    return Coded(record["quantizer"], np.array(indices), side, means, shapes)


def coded_sizes(batches: Path) -> dict[str, dict[str, float]]:
    """By view: the entropy estimate and the files, in bytes per pixel. Colour counts as right."""
    totals: dict[str, Counter[str]] = {}
    for path in sorted(batches.glob("*/coefficients/*/words")):
        group, record = path.parent, arrays.attributes(path.parent)
        total = totals.setdefault("right" if group.name == "colour" else group.name, Counter())
        total["estimated"] += record["bits"] / 8
        total["stored"] += sum(file.stat().st_size for file in group.rglob("*") if file.is_file())
        if group.name != "colour":
            total["pixels"] += len(arrays.read(group / "means")) * int(
                np.prod(record["shapes"], axis=1).sum()
            )
    return {
        view: {name: total[name] / total["pixels"] for name in ("estimated", "stored")}
        for view, total in totals.items()
    }


def _checksum(words: Array) -> int:
    return zlib.crc32(words.astype("<u4").tobytes())
