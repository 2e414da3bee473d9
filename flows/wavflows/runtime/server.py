"""One real Prefect server on loopback, shared by every wavdex command that runs at the time.

The first command to need it starts it, and the last to finish stops it. Prefect's ephemeral server
would not do: it has no UI, starts again in every worker, and drops its backlog at exit.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field

import psutil
from filelock import FileLock

from wavcore.errors import WavdexError
from wavflows.runtime.environment import NO_TELEMETRY, RARE_COLLECTION, home

HOST = "127.0.0.1"
_USUAL_PORT = 4217  # beside Prefect's 4200, and the same each time so that links last
_START_SECONDS = 180
_PREFECT = f"""
import gc, sys
gc.disable()
sys.modules["prefect_dask"] = None  # a server has no use for this plugin, which loads all of Dask
import prefect.server.api.server
from prefect.cli import app
gc.freeze()
gc.set_threshold{RARE_COLLECTION}
gc.enable()
app()
"""
# It only records runs. Schedules, workers and automations need a server that stays up.
_UNUSED_SERVICES = (
    "CLEANUP_RECONCILER",
    "FOREMAN",
    "LATE_RUNS",
    "PAUSE_EXPIRATIONS",
    "REPOSSESSOR",
    "SCHEDULER",
    "TRIGGERS",
)


@dataclass
class _State:
    port: int = 0
    server: list[float] = field(default_factory=list)
    users: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class LocalServer:
    port: int
    process: psutil.Process

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def wait_until_ready(self) -> None:
        """It listens only once its database is ready. Another server may have taken the port meanwhile."""
        deadline = time.monotonic() + _START_SECONDS
        while _is_running(_identity(self.process)) and time.monotonic() < deadline:
            with suppress(psutil.Error, OSError):
                if any(each.status == psutil.CONN_LISTEN for each in self.process.net_connections("tcp")):
                    return
            time.sleep(0.05)
        raise WavdexError(
            f"The Prefect server did not start; see {home() / 'server.log'}, or give --no-monitor."
        )


@contextmanager
def local_server() -> Iterator[LocalServer]:
    """Start the server or join it. This returns at once, so that other start-up can go on meanwhile."""
    me = _identity(psutil.Process())
    with _shared_state() as state:
        if not _is_running(state.server):
            state.port = _free_port()
            state.server = _identity(_launch(state.port))
        state.users.append(me)
        server = LocalServer(state.port, psutil.Process(int(state.server[0])))
    try:
        yield server
    finally:
        with _shared_state() as state:
            with suppress(ValueError):
                state.users.remove(me)
            if not state.users:
                _stop(server.process)


@contextmanager
def _shared_state() -> Iterator[_State]:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    # A home folder may be shared by the machines of a cluster.
    path = home() / f"server-{socket.gethostname()}.json"
    with FileLock(path.with_suffix(".lock")):
        state = _State(**json.loads(path.read_text())) if path.exists() else _State()
        state.users = [user for user in state.users if _is_running(user)]
        yield state
        draft = path.with_suffix(".partial")
        draft.write_text(json.dumps(asdict(state)))
        draft.replace(path)


def _identity(process: psutil.Process) -> list[float]:
    """Process ids are reused; with the start time, one is unique."""
    return [process.pid, process.create_time()]


def _is_running(identity: list[float]) -> bool:
    with suppress(psutil.Error, IndexError):
        process = psutil.Process(int(identity[0]))
        return abs(process.create_time() - identity[1]) < 2 and process.status() != psutil.STATUS_ZOMBIE
    return False


def _free_port() -> int:
    try:
        listener = socket.create_server((HOST, _USUAL_PORT))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return listener.getsockname()[1]


def _launch(port: int) -> psutil.Process:
    url = f"http://{HOST}:{port}"
    # The user's Prefect variables describe their own server, and could point this one at its database.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    settings = {
        "PREFECT_HOME": str(home()),
        "PREFECT_API_URL": f"{url}/api",
        "PREFECT_SERVER_UI_API_URL": f"{url}/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home() / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{url},http://localhost:{port}",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PY_KEY_VALUE_DISABLE_BEARTYPE": "true",  # run-time type checks in its queue
        **{f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in _UNUSED_SERVICES},
    }
    command = [sys.executable, "-P", "-c", _PREFECT, "server", "start", "--host", HOST, "--port", str(port)]
    with (home() / "server.log").open("w") as log:
        # In a process group of its own, it outlives Ctrl-C long enough to record the interrupted run.
        return psutil.Popen(
            command,
            cwd=home(),
            env=inherited | NO_TELEMETRY | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _stop(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        identity, deadline = _identity(process), time.monotonic() + 10
        process.terminate()
        while _is_running(identity) and time.monotonic() < deadline:
            time.sleep(0.02)
        process.kill()
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
