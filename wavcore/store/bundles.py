"""A bundle is a Zarr group that never changes, and whose files are mapped rather than read.

Each array is one uncompressed chunk, so a row can be found without Zarr. Segments and metrics are bundles.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from wavcore.errors import DamageError
from wavcore.kernels import Array
from wavcore.locations import file_system, is_remote, listing
from wavcore.store.dimensions import dimensions
from wavcore.store.mapped import CHECKSUM, MappedFile, checksum, read_ranges
from wavcore.store.records import RECORD, BundleRecord, FileRecord, read_record, write_group

_CHECKSUMS = "checksums"
_ARRAY_PAGE, _OTHER_PAGE = 4 << 10, 32 << 10  # arrays are read by the row, and indexes by the list
_PADDING_ROWS = 1024


class Bundle[Schema: BundleRecord]:
    def __init__(self, path: Path, schema: type[Schema]) -> None:
        self.path, self._schema = path, schema
        self._files: dict[str, MappedFile] = {}
        self._arrays: dict[str, tuple[MappedFile, Array]] = {}

    @cached_property
    def record(self) -> Schema:
        return read_record(self._schema, self.path)

    @cached_property
    def _chunks(self) -> dict[str, str]:
        """The file of each array."""
        return {name.rpartition("/")[0]: name for name, file in self.record.files.items() if file.dtype}

    def has(self, array: str) -> bool:
        return array in self._chunks

    def read(self, array: str, rows: Array | None = None) -> Array:
        """A copy of these rows, or of all."""
        if array not in self._arrays:
            file, record = self.file(self._chunks[array]), self.record.files[self._chunks[array]]
            self._arrays[array] = file, np.frombuffer(file.content, record.dtype).reshape(record.shape)
        file, values = self._arrays[array]
        rows = np.arange(len(values)) if rows is None else rows
        file.require(starts := rows * values.strides[0], starts + values.strides[0])
        return values[rows]

    def file(self, name: str) -> MappedFile:
        if name not in self._files:
            self._files[name] = self._map(name)
        return self._files[name]

    def content(self, name: str) -> Array:
        """All the bytes of a file."""
        file = self.file(name)
        file.require(np.array([0]), np.array([len(file.content)]))
        return np.frombuffer(file.content, np.uint8)

    def check(self, content: bool) -> None:
        """The size of every file, from a listing, and perhaps every byte."""
        found = listing(self.path)
        for name, record in self.record.files.items():
            if found.get(name, [None])[0] != record.bytes:
                raise DamageError(self.path / name, "it is missing or has changed in size")
            if content:  # on a map of its own, which is then let go
                self._map(name).require(np.array([0]), np.array([record.bytes]))

    def _map(self, name: str) -> MappedFile:
        record, path = self.record.files[name], self.path / _CHECKSUMS
        start, count = record.first_checksum * CHECKSUM.itemsize, math.ceil(record.bytes / record.page)
        try:
            if is_remote(path):
                content = read_ranges(path, [start], [start + count * CHECKSUM.itemsize])[0]
                checksums = np.frombuffer(content, CHECKSUM, count)
            else:
                checksums = np.fromfile(path, CHECKSUM, count, offset=start).reshape(count)
        except FileNotFoundError, ValueError:
            raise DamageError(path, "it is missing or cut short") from None
        return MappedFile(self.path / name, record.bytes, record.page, checksums)


class BundleDraft:
    """Arrays grow row by row, so that none need be in memory. Other files are written into `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._shapes: dict[str, tuple[np.dtype[np.generic], tuple[int, ...]]] = {}

    def has(self, array: str) -> bool:
        return array in self._shapes

    def append(self, array: str, rows: Array, at: int = 0) -> None:
        """If the array is shorter than `at`, rows of NaN come first."""
        if not self.has(array):
            self._shapes[array] = rows.dtype, (0, *rows.shape[1:])
            (self.folder / array).mkdir(parents=True)
        self.pad(array, at)
        dtype, (count, *row) = self._shapes[array]
        with self._chunk(array).open("ab") as file:
            file.write(np.ascontiguousarray(rows, dtype).data)
        self._shapes[array] = dtype, (count + len(rows), *row)

    def pad(self, array: str, count: int) -> None:
        dtype, (length, *row) = self._shapes[array]
        for start in range(length, count, _PADDING_ROWS):
            self.append(array, np.full((min(count - start, _PADDING_ROWS), *row), np.nan, dtype))

    def read(self, array: str, start: int, stop: int) -> Array:
        dtype, (_, *row) = self._shapes[array]
        width = math.prod(row)
        values = np.fromfile(
            self._chunk(array), dtype, (stop - start) * width, offset=start * width * dtype.itemsize
        )
        return values.reshape(-1, *row)

    def seal(self, record: BundleRecord) -> None:
        """Write Zarr's metadata, the checksums and, last, the record."""
        for array in self._shapes:
            self._describe(array)
        chunks, sums = {self._chunk(array): array for array in self._shapes}, list[int]()
        for name, (size, _) in sorted(listing(self.folder).items()):
            array = chunks.get(self.folder / name, "")
            file = FileRecord(
                bytes=size, page=_ARRAY_PAGE if array else _OTHER_PAGE, first_checksum=len(sums)
            )
            if array:
                file.dtype, file.shape = self._shapes[array][0].str, self._shapes[array][1]
            record.files[name] = file
            with (self.folder / name).open("rb") as opened:
                sums += map(checksum, iter(partial(opened.read, file.page), b""))
        (self.folder / _CHECKSUMS).write_bytes(np.array(sums, CHECKSUM).data)
        write_group(self.folder, **record.model_dump())

    def _describe(self, array: str) -> None:
        import zarr  # queries never need it

        (dtype, shape), path = self._shapes[array], self.folder / array
        write_group(path.parent)
        zarr.create_array(
            path,
            shape=shape,
            dtype=dtype,
            chunks=shape,
            compressors=None,
            chunk_key_encoding={"name": "default", "separator": "."},
            dimension_names=dimensions(path.name, len(shape)),
        )

    def _chunk(self, array: str) -> Path:
        return self.folder / array / ("c" + ".0" * len(self._shapes[array][1]))


@contextmanager
def drafting(path: Path) -> Iterator[BundleDraft]:
    """The draft must be sealed. One for S3 is made in a temporary folder, and uploaded at the end."""
    if not is_remote(path):
        path.mkdir(parents=True)
        yield BundleDraft(path)
        return
    with TemporaryDirectory(prefix="wavdex-") as folder:
        yield BundleDraft(Path(folder))
        for name in sorted(listing(Path(folder)), key=lambda name: name == RECORD):
            file_system(path).put_file(f"{folder}/{name}", f"{path}/{name}")
