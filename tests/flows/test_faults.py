"""Workers and flows that die, and workers that see another world."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

from conftest import command, contents, wavdex
from processes import started, wait_for
from scenes import save_pairs
from wavcore import Archive, WavdexError
from wavcore.indexing.options import IndexOptions
from wavcore.indexing.upkeep import verify
from wavcore.store.root import Store
from wavflows.flows.steps import run_index
from wavflows.runtime.checks import Expectations
from wavflows.runtime.runner import DaskRunner

pytestmark = pytest.mark.xdist_group("processes")
OPTIONS = "--tile", 64, "--no-monitor", "--workers", 2


def preloading(folder, code):
    """The environment in which each worker first runs some code."""
    (folder / "preload.py").write_text(code)
    return {"DASK_DISTRIBUTED__WORKER__PRELOAD": repr([str(folder / "preload.py")])}


def test_a_worker_killed_once_and_a_scene_that_always_kills(index, source, store, tmp_path):
    save_pairs(source, 4)
    code = f"""
import os, pathlib
from wavcore.indexing import batch
def read_or_die(work, patches, read=batch._read, once=pathlib.Path({str(tmp_path / "once")!r})):
    if any(job.scene.id == "s1" for job in work.jobs) or not once.exists():
        once.touch()
        os.kill(os.getpid(), 9)
    read(work, patches)
batch._read = read_or_die
"""
    shown = wavdex("index", source, store, *OPTIONS, status=3, **preloading(tmp_path, code)).stdout
    assert "Failed: s1: Each worker that took it died" in shown
    assert (Archive(store).info()["scenes"], index().set_aside) == (3, ["s1"])
    index(retry_failed=True)
    index(store=tmp_path / "clean")
    assert contents(store) == contents(tmp_path / "clean")


@pytest.mark.parametrize("monitoring", [[], ["--no-monitor"]])
def test_a_task_that_meets_an_outage_is_tried_again(source, store, tmp_path, monitoring):
    code = f"""
import pathlib
from wavcore.store import bundles
def seal_or_fail(draft, record, seal=bundles.BundleDraft.seal, once=pathlib.Path({str(tmp_path / "once")!r})):
    if not once.exists():
        once.touch()
        raise ConnectionResetError
    seal(draft, record)
bundles.BundleDraft.seal = seal_or_fail
"""
    options = "--tile", "64", "--workers", "1", "--method", "GG", *monitoring
    environment = os.environ | preloading(tmp_path, code)
    subprocess.run(command("index", save_pairs(source, 1), store, *options), env=environment, check=True)
    assert ((tmp_path / "once").exists(), verify(Store(store))) == (True, [])


def test_a_flow_killed_at_each_step_with_queries_and_a_rival_meanwhile(index, source, store, tmp_path):
    index(save_pairs(source, 1))
    save_pairs(source / "more", 4, seed=9, shape=(256, 256))
    for sign in (".run", "batches/*/signatures", "segments/2-*"):
        before = set(store.glob(sign))
        with started(command("index", source, store, *OPTIONS)) as flow:
            wait_for(lambda sign=sign, before=before: set(store.glob(sign)) - before)
            workers = flow.children(recursive=True)
            flow.suspend()
            assert Archive(store).query_tile("s0").hits[0].scene == "s0"
            with pytest.raises(WavdexError, match="Another run"):
                index()
            flow.send_signal(signal.SIGKILL)
        assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(workers, 20)[1])
    index()
    index(store=tmp_path / "clean")
    assert (contents(store), verify(Store(store))) == (contents(tmp_path / "clean"), [])


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        yield local


# Its view of a folder is another folder, as with a disk that is not mounted.
ELSEWHERE = """
from wavcore import locations
def moved(function):
    return lambda name: function(str(name).replace({0!r}, "/elsewhere"))
locations.path_of, locations._local_stamp = moved(locations.path_of), moved(locations._local_stamp)
"""


@pytest.mark.parametrize(("differing", "late"), [("store", False), ("source", True)])
def test_a_worker_that_sees_otherwise_stops_the_run(cluster, index, source, store, tmp_path, differing, late):
    save_pairs(source, 2)
    code = ELSEWHERE.format(str(tmp_path / differing))
    worker = [Path(sys.executable).with_name("dask"), "worker", cluster.scheduler_address, "--name", "stray"]
    worker += ["--no-nanny", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]

    class Joined(DaskRunner):
        def map(self, title, function, work):
            if title == "Indexing" and late:
                join()
            return super().map(title, function, work)

    def join():
        stack.enter_context(started(worker, env=os.environ | preloading(tmp_path, code)))
        wait_for(lambda: len(client.nthreads()) == 2)

    with Client(cluster, set_as_default=False) as client, ExitStack() as stack:
        wait_for(lambda: len(client.nthreads()) == 1)
        if not late:
            join()
        with pytest.raises(
            WavdexError, match=f"Worker stray at tcp://127.0.0.1:.* does not see th.* {differing}"
        ):
            run_index(Joined(client), str(source), str(store), IndexOptions(tile=64))
    assert not Store(store).snapshot
    assert index().scenes == 2


def test_another_version_and_no_prefect_api_are_faults():
    fine = Expectations("run", version("wavdex"), "", {}, "")
    assert fine.fault() == ""
    assert "not 0.0.1" in replace(fine, version="0.0.1").fault()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}/api/flow_runs/1"
        fault = replace(fine, flow_run_url=url).fault()
    assert ("Prefect API" in fault, "secret" in fault) == (True, False)
