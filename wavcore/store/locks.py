"""One writer at a time. A lock gives a function that raises an error if it has been lost."""

import json
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wavcore.errors import StoreError
from wavcore.locations import S3, file_system

RENEWAL_SECONDS, LEASE_SECONDS = 2.0, 20.0


def _taken(path: Path) -> StoreError:
    return StoreError(f"Another run is writing to {path.parent}. Try again when it ends.")


@contextmanager
def file_lock(path: Path) -> Iterator[Callable[[], None]]:
    """The system drops it with its process, so a dead run leaves none."""
    from filelock import FileLock, Timeout  # queries never lock, and start faster without it

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise _taken(path) from None
    with held:
        yield lambda: None


@contextmanager
def object_lock(path: Path) -> Iterator[Callable[[], None]]:
    """An object that its holder keeps rewriting. One that stays the same for a whole lease is taken over."""
    lease, ended = _Lease(path), threading.Event()
    lease.take()

    def keep() -> None:
        while not ended.wait(RENEWAL_SECONDS):
            with suppress(Exception):  # the next write to the store finds out
                lease.renew()

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield lease.renew
    finally:
        ended.set()
        keeper.join()
        with suppress(Exception):  # it runs out by itself
            lease.renew()
            path.unlink()


class _Lease:
    """Writes are conditional on the last one, so two runs cannot both hold it, whatever their clocks say."""

    def __init__(self, path: Path) -> None:
        self._path, self._tag, self._turn = path, "", threading.Lock()
        bucket, _, key = str(path).removeprefix(S3).partition("/")
        self._object = {"Bucket": bucket, "Key": key}

    def take(self) -> None:
        seen, deadline = self._current(), time.monotonic() + LEASE_SECONDS
        while seen and time.monotonic() < deadline:
            time.sleep(RENEWAL_SECONDS / 4)
            if (now := self._current()) not in (seen, ""):
                raise _taken(self._path)
            seen = now
        self._write({"IfMatch": seen} if seen else {"IfNoneMatch": "*"})

    def renew(self) -> None:
        with self._turn:
            self._write({"IfMatch": self._tag})

    def _current(self) -> str:
        with suppress(FileNotFoundError):
            return str(self._call("head_object")["ETag"])
        return ""

    def _write(self, condition: dict[str, str]) -> None:
        body = json.dumps({"host": socket.gethostname(), "token": uuid.uuid4().hex}).encode()
        try:
            self._tag = self._call("put_object", Body=body, **condition)["ETag"]
        except OSError:
            if self._current() == condition.get("IfMatch", ""):
                raise
            raise _taken(self._path) from None

    def _call(self, method: str, **arguments: Any) -> Any:
        return file_system(self._path).call_s3(method, **self._object, **arguments)
