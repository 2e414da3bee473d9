"""Locks on a file system that other hosts share."""

import threading
import time

import pytest
from filelock import FileLock

from wavcore import WavdexError
from wavcore.store import locks
from wavcore.store.root import Store

THEIRS = '{"host": "elsewhere", "kernel_lock": true} '


@pytest.fixture(autouse=True)
def quick(monkeypatch, store):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.1)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1)
    store.mkdir()
    (store / locks.LEASE).write_text(THEIRS)


def test_a_dead_hosts_lock_runs_out_though_the_file_server_keeps_it(store):
    start = time.monotonic()
    with FileLock(store / locks.LOCK), (ours := Store(store)).locked():
        assert time.monotonic() - start >= 1
        ours.save()
        with pytest.raises(WavdexError, match="Another run"), Store(store).locked():
            pass
    assert not (store / locks.LEASE).exists()


def test_a_live_hosts_lock_holds_though_the_file_server_has_no_locks(store):
    (renewal := threading.Timer(0.2, (store / locks.LEASE).write_text, [THEIRS + "renewed"])).start()
    with pytest.raises(WavdexError, match="Another run"), Store(store).locked():
        pass
    renewal.join()


def test_a_run_that_slept_through_a_takeover_writes_nothing(store, monkeypatch):
    (store / locks.LEASE).unlink()
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 99)
    with (ours := Store(store)).locked():
        (store / locks.LEASE).write_text(THEIRS)
        with pytest.raises(WavdexError, match="Another run"):
            ours.save()
    assert ((store / locks.LEASE).read_text(), (store / "zarr.json").exists()) == (THEIRS, False)
