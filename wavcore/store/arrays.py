"""Zarr arrays that report loss: a missing chunk reads as the fill value, and ours never occurs in data.

Unsigned arrays are the exception, so their owners check them.
"""

from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from wavcore.errors import StoreError
from wavcore.kernels import Array

_CHUNK_BYTES = 4 << 20


def create(
    path: Path, shape: tuple[int, ...], dtype: Any, rows_per_chunk: int | None = None, compress: bool = False
) -> "zarr.Array[Any]":
    """An empty array inside an existing group, cut into chunks of whole rows."""
    dtype = np.dtype(dtype)
    rows = rows_per_chunk or _CHUNK_BYTES // (dtype.itemsize * int(np.prod(shape[1:])))
    compressors = [BloscCodec(cname="lz4", clevel=3, shuffle="shuffle")] if compress else []
    return zarr.create_array(
        path,
        shape=shape,
        dtype=str if dtype.kind == "T" else dtype,
        chunks=(max(min(rows, shape[0]), 1), *shape[1:]),
        fill_value=_fill_value(dtype),
        compressors=[*compressors, Crc32cCodec()],
        overwrite=True,
        config={"write_empty_chunks": True},
    )


def write(path: Path, *parts: Array, compress: bool = False) -> None:
    """Write parts one below another, a few chunks at a time so that they are never all copied."""
    rows = [row for part in parts for row in part] if len(parts) > 1 else parts[0]
    array = create(path, (len(rows), *parts[0].shape[1:]), parts[0].dtype, compress=compress)
    step = 4 * array.chunks[0]
    for start in range(0, len(rows), step):
        array[start : start + step] = np.asarray(rows[start : start + step])


def write_text(path: Path, texts: list[str]) -> None:
    """Write strings, none of them empty."""
    write(path, np.array(texts, np.dtypes.StringDType()), compress=True)


def read(path: Path, rows: slice = slice(None)) -> Array:
    try:
        values = np.asarray(zarr.open_array(path, mode="r", zarr_format=3)[rows])
    except (FileNotFoundError, ValueError, RuntimeError) as error:
        raise damaged(path, str(error)) from None
    if values.dtype.kind != "u" and (values == _fill_value(values.dtype)).any():
        raise damaged(path, "a chunk is missing")
    return values


def make_group(path: Path, **attributes: Any) -> None:
    """Create a group, or replace its attributes, in one atomic write."""
    zarr.open_group(path, mode="a", zarr_format=3).attrs.put(attributes)


def attributes(path: Path) -> dict[str, Any]:
    """Those of a group or an array; none if it does not exist."""
    try:
        return dict(zarr.open(store=path, mode="r", zarr_format=3).attrs)
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, str(error)) from None


def _fill_value(dtype: np.dtype[Any]) -> Any:
    return np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf if dtype.kind == "f" else ""


def damaged(path: Path, cause: str) -> StoreError:
    return StoreError(f"The store is damaged at {path}: {cause.rstrip('.')}. Index into a new store.")
