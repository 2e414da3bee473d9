"""Running the same work as Prefect tasks, so that the UI shows it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, Future
from prefect import get_client
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.client.schemas.sorting import TaskRunSort
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_dask.task_runners import DaskTaskRunner

from wavcore.errors import WavdexError
from wavflows.runtime.cluster import address, connect
from wavflows.runtime.runner import DaskRunner
from wavflows.runtime.server import LocalServer
from wavflows.runtime.signals import uninterrupted
from wavtasks import TASKS
from wavtasks.policy import Parcel, run_here

_PROGRESS_SECONDS = 3
_RECORDING_SECONDS = 30


class MonitoredRunner(DaskRunner):
    def __init__(self, client: Client, task_runner: DaskTaskRunner) -> None:
        super().__init__(client)
        self._task_runner = task_runner
        self._last_step = ""
        self.flow_run_url = f"{str(PREFECT_API_URL.value()).rstrip('/')}/flow_runs/{flow_run.id}"

    def step[Result](self, name: str, function: Callable[..., Result], *arguments: Any) -> Result:
        results = []
        run_here(name, lambda: results.append(function(*arguments)))
        self._last_step = name
        return results[0]

    def _submit(self, function: Callable[[Any], Any], unit: Any) -> Future[Any]:
        with uninterrupted():  # Pydantic would turn Ctrl-C into a serialisation error
            return self._task_runner.submit(TASKS[function.__name__], {"work": Parcel(unit)}).wrapped_future

    def _result(self, future: Future[Any]) -> Any:
        return future.result().result()

    def _track(self, title: str, futures: list[Future[Any]]) -> Iterator[Future[Any]]:
        artifact = create_progress_artifact(0.0, description=title)
        shown = time.monotonic()
        for done, future in enumerate(super()._track(title, futures), 1):
            yield future
            if done == len(futures) or time.monotonic() > shown + _PROGRESS_SECONDS:
                description = f"{title}: {done} of {len(futures)} tasks"
                update_progress_artifact(artifact, 100 * done / len(futures), description)  # type: ignore[arg-type]
                shown = time.monotonic()

    def wait_until_recorded(self) -> None:
        """Task states reach the server late, and a server or worker that stops now would lose them."""
        this_run = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run.id]))
        deadline = time.monotonic() + _RECORDING_SECONDS
        with get_client(sync_client=True) as api:
            while time.monotonic() < deadline:
                latest = api.read_task_runs(
                    flow_run_filter=this_run, sort=TaskRunSort.EXPECTED_START_TIME_DESC, limit=20
                )
                if self._last_step in [run.name for run in latest] and all(run.end_time for run in latest):
                    return
                time.sleep(0.1)


@contextmanager
def monitored_runner(scheduler: str | None, workers: int | None) -> Iterator[MonitoredRunner]:
    with (
        connect(scheduler, workers) as client,
        DaskTaskRunner(address=address(client)) as task_runner,
    ):
        runner = MonitoredRunner(client, task_runner)
        yield runner
        runner.wait_until_recorded()


@contextmanager
def reporting_to(server: LocalServer | None) -> Iterator[None]:
    """Send flow runs to the local server, or else to the user's, and flush their logs at the end."""
    if server:
        server.wait_until_ready()
    with temporary_settings({PREFECT_API_URL: f"{server.url}/api"} if server else {}):
        with get_client(sync_client=True) as api:
            if error := api.api_healthcheck():
                raise WavdexError(
                    f"No Prefect server answers at {api.api_url} ({error}). Check PREFECT_API_URL."
                )
        try:
            yield
        finally:
            APILogHandler().flush()
