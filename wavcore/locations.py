"""Folders and files, on a file system or under s3://. Credentials come from the environment alone."""

import os
import posixpath
import shutil
import uuid
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from wavcore.errors import WavdexError

Stamp = list[int] | None
"""A file's size, and its modification time or a hash of its ETag; None if it is missing."""

S3 = "s3://"
# Listings go stale while workers write, and rasters are read a window at a time.
S3_OPTIONS: dict[str, Any] = {"use_listings_cache": False, "default_block_size": 5 << 20}
_FEW = 64  # up to so many objects, asking for each beats listing their folder

# Without keys, the client would otherwise ask a link-local address for some.
os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")


def is_remote(location: object) -> bool:
    return str(location).startswith(S3)


def path_of(location: str | os.PathLike[str]) -> Path:
    """A `Path`, or an object with its interface. Nothing is read."""
    scheme, found, rest = str(location).partition("://")
    if not found or "/" in scheme:
        return Path(location).expanduser()
    if scheme + found != S3:
        raise WavdexError(f"Wavdex reads folders and s3:// URLs, not {scheme}://.")
    if set(rest.split("/")[0]) & set(":@?") or "x-amz-" in rest.lower():  # not echoed, as it may hold a key
        raise WavdexError(
            "An S3 URL is s3://BUCKET/PATH. Keys belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "and the server in AWS_ENDPOINT_URL."
        )
    from upath import UPath  # most runs never need it

    return cast(Path, UPath(S3 + rest.rstrip("/"), **S3_OPTIONS))


def absolute(location: str | os.PathLike[str]) -> Path:
    return path_of(location) if is_remote(location) else path_of(location).resolve()


def as_text(name: str) -> str:
    """A file name with any bytes that are not UTF-8 spelled out."""
    return name.encode(errors="backslashreplace").decode()


def joined(folder: Path, name: str) -> str:
    """A name from a manifest, which may be absolute or a URL itself."""
    if "://" in name:
        return str(path_of(name))
    if is_remote(folder) and not name.startswith("/"):
        return S3 + posixpath.normpath(f"{str(folder).removeprefix(S3)}/{name}")
    return os.path.normpath(os.path.join(str(folder), name))  # noqa: PTH118  (pathlib is slow for a long list)


def file_system(path: Path) -> Any:
    return cast(Any, path).fs


def listing(folder: Path) -> dict[str, list[int]]:
    """The stamp of every file below a folder, by its relative path."""
    if not is_remote(folder):
        found = ((name, _local_stamp(f"{folder}/{name}")) for name in _local_names(str(folder)))
        return {name: stamp for name, stamp in found if stamp}
    objects = file_system(folder).find(str(folder), detail=True)
    start = len(str(folder).removeprefix(S3).rstrip("/")) + 1
    return {
        key[start:]: _remote_stamp(info) for key, info in objects.items() if key[start:] and key[-1] != "/"
    }


def stamps(files: Sequence[str]) -> list[Stamp]:
    remote, listed = [file for file in files if is_remote(file)], dict[str, Stamp]()
    if folder := _worth_listing([posixpath.dirname(file) for file in remote]):
        listed = {f"{folder}/{name}": stamp for name, stamp in listing(path_of(folder)).items()}
    else:
        for path in map(path_of, remote):
            with suppress(FileNotFoundError):
                listed[str(path)] = _remote_stamp(file_system(path).info(str(path)))
    return [listed.get(file) if is_remote(file) else _local_stamp(file) for file in files]


def names_in(folders: Collection[str]) -> dict[str, list[str]]:
    """What each folder holds. One that cannot be listed holds nothing."""
    names: dict[str, list[str]] = {folder: [] for folder in folders}
    if top := _worth_listing([folder for folder in folders if is_remote(folder)]):
        for folder, name in (posixpath.split(f"{top}/{path}") for path in listing(path_of(top))):
            names.get(folder, []).append(name)
    for folder in folders:
        with suppress(OSError, ValueError):
            if not is_remote(folder):
                names[folder] = os.listdir(folder)  # noqa: PTH208  (pathlib is slow for a long list)
            elif not top:
                names[folder] = [path.name for path in path_of(folder).iterdir()]
    return names


def _worth_listing(folders: Sequence[str]) -> str:
    """The folder above many on S3, if they share one."""
    shared = len(folders) > _FEW and posixpath.commonpath([folder.removeprefix(S3) for folder in folders])
    return S3 + shared if shared else ""


def fetch_ahead(file: str) -> None:
    """Have the system read a local file into its cache, while others are being decoded."""
    _advise(file, "POSIX_FADV_WILLNEED")


def uncache(file: str) -> None:
    """Have the system start writing a local file out, and free the part already written. It never waits."""
    _advise(file, "POSIX_FADV_DONTNEED")


def _advise(file: str, advice: str) -> None:
    with suppress(OSError, AttributeError), open(file, "rb") as opened:  # noqa: PTH123
        os.posix_fadvise(opened.fileno(), 0, 0, getattr(os, advice))


def subfolders(folder: Path) -> list[Path]:
    with suppress(FileNotFoundError):
        if not is_remote(folder):
            return sorted(path for path in folder.iterdir() if path.is_dir())
        entries = file_system(folder).ls(str(folder), detail=True)
        return [
            folder / name
            for name in sorted(Path(e["name"]).name for e in entries if e["type"] == "directory")
        ]
    return []


def names_from(prefix: Path) -> list[str]:
    """Of the entries of its folder whose names start with its name. S3 lists no others."""
    if not is_remote(prefix):
        return sorted(path.name for path in prefix.parent.glob(f"{prefix.name}*"))
    start = len(str(prefix.parent).removeprefix(S3)) + 1
    keys = file_system(prefix).find(str(prefix.parent), prefix=prefix.name)
    return sorted({key[start:].partition("/")[0] for key in keys})


def write_whole(path: Path, content: bytes, durable: bool = False) -> None:
    """Readers see all of it or none. A `durable` file also outlasts a power cut."""
    if is_remote(path):
        file_system(path).pipe_file(str(path), content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with (draft := path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")).open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    draft.replace(path)


def new_path(prefix: Path) -> Path:
    """One that starts so, and that no other attempt at the same work will take."""
    return prefix.with_name(prefix.name + uuid.uuid4().hex[:16])


def remove(folder: Path) -> None:
    with suppress(FileNotFoundError):
        if not is_remote(folder):
            shutil.rmtree(folder)
        elif names := listing(folder):
            file_system(folder).rm([f"{folder}/{name}" for name in names])


def _local_names(folder: str) -> Iterator[str]:
    for here, _, names in os.walk(folder):
        yield from (f"{here}/{name}"[len(folder) + 1 :] for name in names)


def _local_stamp(file: str) -> Stamp:
    try:
        status = os.stat(file)  # noqa: PTH116  (as above)
    except OSError, ValueError:
        return None
    return [status.st_size, status.st_mtime_ns]


def _remote_stamp(info: dict[str, Any]) -> list[int]:
    return [info["size"], zlib.crc32(info.get("ETag", "").strip('"').encode())]
