"""Real processes on loopback: a Prefect server, Dask clusters and a browser."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from distributed import LocalCluster

from conftest import command, wavdex
from processes import started, wait_for
from scenes import save_pairs
from wavcore import Archive

pytestmark = pytest.mark.xdist_group("processes")


def running(*arguments):
    return started(command(*arguments))


@contextmanager
def ui():
    with running("ui", "--no-browser") as process:
        yield process.stdout.readline().strip().removesuffix("/runs")


def find(url, kind, **filters):
    return httpx.post(f"{url}/api/{kind}/filter", json=filters).raise_for_status().json()


def run_of(url, name):
    (run,) = find(url, "flow_runs", flow_runs={"name": {"any_": [name]}}, flows={"name": {"like_": "index"}})
    return run


def test_a_run_with_no_set_up_is_recorded_private_and_leaves_nothing(source, tmp_path):
    seen, listening, telemetry = set(), set(), set()
    with running("index", save_pairs(source), tmp_path / "first", "--tile", 64, "--workers", 2) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                for each in (process, *process.children(recursive=True)):
                    seen.add(each)
                    sockets = each.net_connections("tcp")
                    listening |= {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
                    if "server" in each.cmdline() and (variables := each.environ()):  # none, as it exits
                        telemetry.add(variables.get("PREFECT_SERVER_ANALYTICS_ENABLED"))
            time.sleep(0.1)
        assert process.returncode == 0, process.stderr.read()
    assert (listening, telemetry) == ({"127.0.0.1"}, {"false"})
    alive = psutil.wait_procs(seen - {process}, timeout=5)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []

    with ui() as url:
        run = run_of(url, "first")
        this_run = {"flow_runs": {"id": {"any_": [run["id"]]}}}
        tasks, artifacts = find(url, "task_runs", **this_run), find(url, "artifacts", **this_run)
        foreign = httpx.get(f"{url}/api/health", headers={"Origin": "http://elsewhere.example"})
    assert {run["state_type"], *(task["state_type"] for task in tasks)} == {"COMPLETED"}
    per_worker = ["survey", "batch", "read", "rectify", "disparity", "decompose", "fit", "write", "learn"]
    assert Counter(task["name"].split()[0] for task in tasks) == Counter(
        [*2 * per_worker, "list", "plan", "publish", "commit"]
    )
    assert [each["data"] for each in artifacts if each["type"] == "progress"] == [100] * 4
    assert {"batch s0", "disparity s1 to s2", "publish s0 to s2"} <= {task["name"] for task in tasks}
    summary = next(each["data"] for each in artifacts if each["key"] == "index-summary")
    assert all(f"| {stage} |" in summary for stage in ("disparity", "learn", "publish"))
    assert "access-control-allow-origin" not in foreign.headers


def test_workers_ignore_the_working_folder_and_an_idle_run_leaves_nothing(source, store, tmp_path):
    (tmp_path / "numpy.py").write_text("open('imported', 'w')")
    arguments = command("index", save_pairs(source, 1), store, "--tile", 64, "--no-monitor")
    subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
    assert not (tmp_path / "imported").exists()
    with started(arguments) as process:
        children = wait_for(lambda: len(found := process.children()) == 2 and found)
        assert "Nothing to index" in process.communicate()[0]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(children, 5)[1])


def test_ctrl_c_waits_while_workers_start_and_never_reaches_them():
    script = """
import os, signal, subprocess, sys
from wavflows.runtime.signals import starting_workers
try:
    with starting_workers():
        os.kill(os.getpid(), signal.SIGINT)
        subprocess.run([sys.executable, "-c", "import os; os.kill(os.getpid(), 2); print('deaf')"])
except KeyboardInterrupt:
    print("heard")
"""
    with started([sys.executable, "-c", script]) as process:
        assert process.communicate() == ("deaf\nheard\n", "")


class TestWithTheUiOpen:
    @pytest.fixture(scope="class")
    @classmethod
    def url(cls):
        with ui() as url:
            yield url

    def test_the_demo_shows_in_a_browser(self, url, tmp_path):
        output = wavdex("demo", tmp_path).stdout
        assert "1     gravel-blocks" in output
        assert str(tmp_path / "hits.png") in output
        if not (chromium := shutil.which("chromium")):
            pytest.skip("Chromium is not installed")
        from playwright.sync_api import expect, sync_playwright

        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.route(lambda address: not address.startswith(url), lambda route: route.abort())
            page.goto(f"{url}/runs/flow-run/{run_of(url, 'store')['id']}")
            page.get_by_role("tab", name="Task Runs").click()
            for stage in ("decompose", "quantize"):
                expect(page.get_by_text(stage).first).to_be_visible(timeout=30_000)
            (artifact,) = find(url, "artifacts", artifacts={"key": {"any_": ["evaluation"]}})
            page.goto(f"{url}/artifacts/artifact/{artifact['id']}")
            expect(page.get_by_role("cell", name="SIRV-RDCL-3N-GG-D-1")).to_be_visible(timeout=30_000)
            expect(page.get_by_role("img", name="Methods")).to_be_visible()

    def test_the_users_own_server_and_cluster_are_used(self, url, source, tmp_path):
        own = {
            "PREFECT_API_URL": f"{url}/api",
            "PREFECT_HOME": str(tmp_path),
            "WAVDEX_HOME": str(tmp_path / "no"),
        }
        (save_pairs(source) / "![a](b).tif").write_text("not an image")
        local = {
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "env": {"PREFECT_HOME": str(tmp_path)},
        }
        with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
            scheduler = "--scheduler", cluster.scheduler_address
            wavdex("index", source, tmp_path / "own", "--tile", 64, *scheduler, status=3, **own)
            scores = json.loads(wavdex("evaluate", tmp_path / "own", "--json", *scheduler, **own).stdout)
            assert any("batch" in prefix for prefix in cluster.scheduler.task_prefixes)
        assert scores["items"] == 12
        assert not (tmp_path / "no").exists()
        run = run_of(url, "own")
        assert run["state_type"] == "FAILED"
        assert "1 scene failed" in run["state"]["message"]
        summary = httpx.get(f"{url}/api/artifacts/index-summary/latest").json()["data"]
        assert r"\!\[a\]\(b\)" in summary

    def test_a_flow_can_be_called_as_a_deployment_would(self, url, source, tmp_path):
        save_pairs(source, 1)
        script = (
            "from wavflows.flows import index_flow; index_flow('source', 'deployed', {'tile': 64}, workers=1)"
        )
        own = {"PREFECT_API_URL": f"{url}/api", "PREFECT_HOME": str(tmp_path)}
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | own, check=True)
        assert run_of(url, "deployed")["state_type"] == "COMPLETED"
        assert Archive(tmp_path / "deployed").info()["items"] == 4

    def test_ctrl_c_stops_cleanly_and_the_next_run_finishes(self, url, source, tmp_path):
        store = tmp_path / "interrupted"
        arguments = "index", save_pairs(source, 4, shape=(512, 512)), store, "--stride", 32
        with running(*arguments) as process:
            while not (store / "zarr.json").exists():
                assert process.poll() is None
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        assert process.returncode == 130
        assert "Traceback" not in errors
        assert run_of(url, "interrupted")["state_type"] == "CRASHED"
        assert "324 tiles" in wavdex(*arguments, "--no-monitor").stdout

    def test_an_address_with_no_server_is_named(self, url, source, store, tmp_path):
        own = {"PREFECT_API_URL": f"{url}/api/wrong", "PREFECT_HOME": str(tmp_path)}
        done = wavdex("index", save_pairs(source, 1), store, "--tile", 64, status=1, **own)
        assert "PREFECT_API_URL" in done.stderr
