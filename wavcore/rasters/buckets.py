"""A raster in a bucket, for GDAL. Its own S3 client would keep a second set of keys, and stale caches."""

import posixpath
from contextlib import suppress
from pathlib import Path
from typing import Any

from rasterio.abc import FileContainer

from wavcore.locations import S3, file_system

_CROWD = 200
_crowded: set[str] = set()


class Surroundings(FileContainer):  # type: ignore[misc]
    """GDAL asks after dozens of possible sidecars for each file. One listing answers them all.

    In a crowded folder it takes only the names that begin as the file's does.
    """

    def __init__(self, path: Path) -> None:
        self.name, self._files = str(path).removeprefix(S3), file_system(path)
        self._folder = posixpath.dirname(self.name)
        found = None if self._folder in _crowded else self._list(f"{self._folder}/")
        if found is None or len(found) >= _CROWD:
            _crowded.add(self._folder)
            found = self._list(self.name) | self._list(posixpath.splitext(self.name)[0])
        self._sizes = found

    def _list(self, start: str) -> dict[str, int]:
        bucket, _, prefix = start.partition("/")
        answer = self._files.call_s3(
            "list_objects_v2", Bucket=bucket, Prefix=prefix, Delimiter="/", MaxKeys=_CROWD
        )
        sizes = {f"{bucket}/{each['Key']}": each["Size"] for each in answer.get("Contents", [])}
        return sizes | {f"{bucket}/{each['Prefix']}": 0 for each in answer.get("CommonPrefixes", [])}

    def isfile(self, path: str) -> bool:
        path = posixpath.normpath(path)
        # The members of a mosaic may be anywhere.
        if path not in self._sizes and self.name.lower().endswith(".vrt"):
            with suppress(FileNotFoundError):
                if (info := self._files.info(path))["type"] == "file":
                    self._sizes[path] = info["size"]
        return path in self._sizes

    def size(self, path: str) -> int:
        if not self.isfile(path):
            raise FileNotFoundError(path)
        return self._sizes[posixpath.normpath(path)]

    def open(self, path: str, mode: str = "rb", **options: Any) -> Any:
        return self._files.open(posixpath.normpath(path), "rb", size=self.size(path))

    def isdir(self, path: str) -> bool:
        return path == self._folder

    def ls(self, path: str) -> list[str]:
        return [posixpath.basename(name) for name in self._sizes if posixpath.dirname(name) == path]

    def mtime(self, path: str) -> int:
        return 0

    def rm(self, path: str) -> None:
        raise PermissionError(path)
