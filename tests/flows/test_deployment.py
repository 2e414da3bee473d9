"""The services of deploy/, each a process of its own."""

import os
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from processes import addresses, free_ports, started, wait_for
from scenes import save_pair
from wavcore import Archive

pytestmark = pytest.mark.xdist_group("processes")


def test_a_scheduled_run_picks_up_a_new_scene(index, source, store):
    save_pair(source / "old", 0)
    index()
    prefect, dask = free_ports(2)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PREFECT_PORT": str(prefect),
        "DASK_PORT": str(dask),
        "WORKERS": "1",
        "WAVDEX_INDEX_CRON": "* * * * * */15",  # the last field counts seconds
        "PREFECT_WORKER_QUERY_SECONDS": "2",
    }

    def find(kind):
        return httpx.post(f"http://127.0.0.1:{prefect}/api/{kind}/filter", json={}, timeout=60).json()

    with started([Path(__file__).parents[2] / "deploy/up.sh", source, store], env=environment) as up:
        assert "schedules are live" in up.stdout.readline(), up.stderr.read()
        services, listening = up.children(recursive=True), addresses(up)
        save_pair(source / ".arriving", 1)
        (source / ".arriving").rename(source / "new")
        wait_for(lambda: Archive(store).info()["scenes"] == 2)
        done = wait_for(lambda: [run for run in find("flow_runs") if run["state_type"] == "COMPLETED"])
        deployments = {each["name"]: each for each in find("deployments")}
    assert done[0]["auto_scheduled"]
    assert deployments["weekly"]["parameters"]["options"] == {"queries": 10000}
    assert listening == {"127.0.0.1"}
    assert [
        each for each in psutil.wait_procs(services, 10)[1] if each.status() != psutil.STATUS_ZOMBIE
    ] == []
