"""Zarr arrays that report loss: a missing chunk reads as the fill value, and ours never occurs in data.

Unsigned arrays are the exception, so their owners check them. Zarr is imported on first use, since
queries never need it.
"""

import math
from collections import deque
from pathlib import Path
from typing import Any, Literal

import numpy as np

from wavcore.errors import DamageError
from wavcore.kernels import Array
from wavcore.locations import S3_OPTIONS, is_remote, uncache
from wavcore.store.dimensions import dimensions

CHUNK_BYTES = 16 << 20
_IN_FLIGHT = 4  # chunks that a disk may still be writing
_ERRORS = (FileNotFoundError, ValueError, RuntimeError, KeyError, TypeError)


def create(
    path: Path,
    shape: tuple[int, ...],
    dtype: Any,
    rows_per_chunk: int | None = None,
    compress: bool = False,
    by_column: bool = False,
    chunk_bytes: int = CHUNK_BYTES,
) -> Any:
    """An empty array inside an existing group, cut into chunks of whole rows.

    `by_column` compresses harder, for a table whose columns each hold like numbers.
    """
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec, TransposeCodec

    dtype = np.dtype(dtype)
    rows = rows_per_chunk or chunk_bytes // (dtype.itemsize * int(np.prod(shape[1:])))
    shuffle: Any = "bitshuffle" if dtype.itemsize == 1 else "shuffle"  # bytes are masks of ones and zeros
    blosc = BloscCodec(cname="zstd" if by_column else "lz4", clevel=3 if by_column else 1, shuffle=shuffle)
    return zarr.create_array(
        **_at(path),
        shape=shape,
        dtype=str if dtype.kind == "T" else dtype,
        chunks=(max(min(rows, shape[0]), 1), *shape[1:]),
        fill_value=_fill_value(dtype),
        filters=[TransposeCodec(order=range(len(shape))[::-1])] * by_column,
        compressors=[*[blosc] * (compress or by_column), Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=dimensions(path.name, len(shape)),
        overwrite=True,
        config={"write_empty_chunks": True},
    )


def write(path: Path, *parts: Array, cold: bool = False, **packing: Any) -> None:
    """Write parts one below another, a chunk at a time so that they are never all copied.

    Nothing reads a `cold` array soon. Left in the system's cache, it would take new memory for every
    chunk, which costs several times what the writing does, and push the source out.
    """
    rows = [row for part in parts for row in part] if len(parts) > 1 else parts[0]
    array = create(path, (len(rows), *parts[0].shape[1:]), parts[0].dtype, **packing)
    latest = deque[str](maxlen=_IN_FLIGHT if cold else 0)
    for start in range(0, len(rows), step := array.chunks[0]):
        array[start : start + step] = np.asarray(rows[start : start + step])
        latest.append(_chunk_file(path, array, start))
        for file in latest:
            uncache(file)


def write_rows(path: Path, rows: slice, values: Array) -> None:
    """Into whole chunks of an array that exists."""
    _open(path, "r+")[rows] = values


def write_text(path: Path, texts: list[str]) -> None:
    """Write strings, none of them empty."""
    write(path, np.array(texts, np.dtypes.StringDType()), compress=True)


def read(path: Path, rows: slice = slice(None)) -> Array:
    try:
        array = _open(path)
        values = np.asarray(array[rows])
    except _ERRORS as error:
        raise DamageError(path, str(error)) from None
    # Chunks hold whole rows, so one value of each row tells.
    firsts = values.reshape(len(values), math.prod(values.shape[1:]))[:, 0]
    if values.dtype.kind != "u" and (firsts == _fill_value(values.dtype)).any():
        raise DamageError(path, "a chunk is missing")
    return values


def check(path: Path) -> None:
    """Read it all, a chunk at a time, and leave none in the system's cache."""
    try:
        array = _open(path)
    except _ERRORS as error:
        raise DamageError(path, str(error)) from None
    for start in range(0, array.shape[0], step := array.chunks[0]):
        read(path, slice(start, start + step))
        uncache(_chunk_file(path, array, start))


def _open(path: Path, mode: Literal["r", "r+"] = "r") -> Any:
    import zarr

    return zarr.open_array(**_at(path), mode=mode, zarr_format=3)


def _chunk_file(path: Path, array: Any, row: int) -> str:
    return f"{path}/c.{row // array.chunks[0]}{'.0' * (array.ndim - 1)}"


def _at(path: Path) -> dict[str, Any]:
    return {"store": str(path), "storage_options": S3_OPTIONS} if is_remote(path) else {"store": path}


def _fill_value(dtype: np.dtype[Any]) -> Any:
    return np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf if dtype.kind == "f" else ""
