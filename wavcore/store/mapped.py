"""A large file of which a query needs a little. Each page is checked the first time it is used."""

import mmap
import os
import weakref
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import xxhash

from wavcore.errors import DamageError
from wavcore.kernels import Array
from wavcore.locations import file_system, is_remote

CHECKSUM = np.dtype("<u4")
_CHEAPER_THAN_A_REQUEST = 32 << 10  # bytes
_MOST_FETCHED = 64 << 20  # at once


def checksum(page: bytes | memoryview) -> int:
    return xxhash.xxh3_64_intdigest(page) & 0xFFFFFFFF


class MappedFile:
    """A local file is mapped as it is. One on S3 is fetched, page by page, into a sparse temporary file."""

    def __init__(self, path: Path, size: int, page: int, checksums: Array) -> None:
        self._path, self._page, self._checksums = path, page, checksums
        self._is_ready = np.zeros(len(checksums), bool)
        self._copy = None
        self.local_name = str(path)
        """By which another library can map it."""
        if is_remote(path):
            self._copy = TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._copy.close)
            self._copy.truncate(size)
            self.local_name = f"/dev/fd/{self._copy.fileno()}"
        try:
            with Path(self.local_name).open("rb") as file:
                self.content = memoryview(mmap.mmap(file.fileno(), size, prot=mmap.PROT_READ, trackfd=False))
        except FileNotFoundError, ValueError:
            raise DamageError(path, "it is missing or cut short") from None

    def require(self, starts: Array, stops: Array) -> None:
        """Make these ranges of bytes safe to read in `content`."""
        firsts, lasts = starts // self._page, (stops - 1) // self._page
        longest = int((lasts - firsts).max(initial=0)) + 1
        pages = np.minimum(firsts[:, None] + np.arange(longest), lasts[:, None]).ravel()
        pages = np.unique(pages[~self._is_ready[pages]])
        step, size, content = (
            _MOST_FETCHED // max(self._page, _CHEAPER_THAN_A_REQUEST),
            self._page,
            self.content,
        )
        for some in (pages[start : start + step] for start in range(0, len(pages), step)):
            if self._copy:
                self._fetch(some, self._copy.fileno())
            found = [checksum(content[start : start + size]) for start in (some * size).tolist()]
            if found != self._checksums[some].tolist():
                raise DamageError(self._path, "its content has changed")
            self._is_ready[some] = True

    def _fetch(self, pages: Array, copy: int) -> None:
        runs = np.split(pages, np.flatnonzero(np.diff(pages) * self._page > _CHEAPER_THAN_A_REQUEST) + 1)
        starts = [int(run[0]) * self._page for run in runs]
        stops = [min(int(run[-1] + 1) * self._page, len(self.content)) for run in runs]
        for start, content in zip(starts, read_ranges(self._path, starts, stops), strict=True):
            os.pwrite(copy, content, start)


def read_ranges(path: Path, starts: list[int], stops: list[int]) -> list[bytes]:
    """From S3, side by side."""
    found = file_system(path).cat_ranges([str(path)] * len(starts), starts, stops, on_error="return")
    for each in found:
        if isinstance(each, Exception):
            raise DamageError(path, "it is missing") if isinstance(each, FileNotFoundError) else each
    return list(found)
