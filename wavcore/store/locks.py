"""One writer at a time.

The writer keeps rewriting a lease. One that stays the same for `LEASE_SECONDS` is taken over, whatever
the hosts' clocks say. On a file system it also holds a lock of the kernel's, which tells other runs on
its own host at once whether it is alive.
"""

import fcntl
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wavcore.locations import is_remote
from wavcore.store.slots import Slot, Taken

LOCK, LEASE = ".lock", ".lease"
RENEWAL_SECONDS, LEASE_SECONDS = 2.0, 20.0


@contextmanager
def writing(store: Path) -> Iterator[Callable[[], None]]:
    """Gives a function that raises `Taken` if the right to write has been lost."""
    with ExitStack() as stack:
        has_kernel_lock = not is_remote(store) and _kernel_lock(store / LOCK, stack)
        lease, ended = _Lease(store, has_kernel_lock), threading.Event()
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
                (store / LEASE).unlink()


def _kernel_lock(path: Path, stack: ExitStack) -> bool:
    from filelock import FileLock, Timeout  # queries never lock, and start faster without it

    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(Timeout):
        return bool(stack.enter_context(FileLock(path).acquire(blocking=False)))
    return False


class _Lease:
    def __init__(self, store: Path, has_kernel_lock: bool) -> None:
        self._store, self._has_kernel_lock = store, has_kernel_lock
        self._slot, self._turn = Slot(store / LEASE), threading.Lock()

    def take(self) -> None:
        seen, deadline = self._slot.read(), time.monotonic() + LEASE_SECONDS
        # A network file system may keep a dead host's kernel lock for ever, so that alone cannot decide.
        kernel_knows = not is_remote(self._store) and (not seen or _holder(True).encode() in seen)
        if kernel_knows and not self._has_kernel_lock:
            raise Taken(self._store)
        while seen and not kernel_knows and time.monotonic() < deadline:
            time.sleep(RENEWAL_SECONDS / 4)
            if (now := self._slot.read()) not in (seen, b""):
                raise Taken(self._store)
            seen = now
        self.renew()

    def renew(self) -> None:
        with self._turn:
            self._slot.replace(f"{_holder(self._has_kernel_lock)} {uuid.uuid4().hex}".encode())


def _holder(has_kernel_lock: bool) -> str:
    return json.dumps({"host": socket.gethostname(), "kernel_lock": has_kernel_lock})


@contextmanager
def reading(store: Path) -> Iterator[None]:
    """Meanwhile, runs leave the batches of the snapshot before theirs in place."""
    with ExitStack() as stack:
        with suppress(OSError):  # S3 has no such lock, so runs always leave them there
            _lock_folder(store, fcntl.LOCK_SH, stack)
        yield


def may_have_readers(store: Path) -> bool:
    with suppress(OSError), ExitStack() as stack:
        _lock_folder(store, fcntl.LOCK_EX | fcntl.LOCK_NB, stack)
        return False
    return True


def _lock_folder(folder: Path, mode: int, stack: ExitStack) -> None:
    stack.callback(os.close, descriptor := os.open(str(folder), os.O_RDONLY))
    fcntl.flock(descriptor, mode)
