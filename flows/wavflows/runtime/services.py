"""What a run needs around it: a cluster and, unless it goes unmonitored, a Prefect server."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from distributed import Client, fire_and_forget

from wavcore.errors import WavdexError
from wavflows.runtime.cluster import connect
from wavflows.runtime.environment import defaults, prefect_variables, users_api
from wavflows.runtime.logs import callers_logging_kept
from wavflows.runtime.server import local_server


@contextmanager
def services(scheduler: str | None, workers: int | None, monitor: bool) -> Iterator[Client]:
    """Start the server, the workers and the imports side by side, since each takes seconds."""
    if workers is not None and (scheduler or workers < 1):
        raise WavdexError("--workers sizes the local cluster: give at least 1, and no --scheduler.")
    with ExitStack() as stack:
        server = stack.enter_context(local_server()) if monitor and not users_api() else None
        stack.enter_context(defaults(prefect_variables(monitor)))
        if monitor and "wavflows.flows.monitored" not in sys.modules:
            with callers_logging_kept():
                _load_flows()  # first, since the workers' parent is still busy with its own imports
        client = stack.enter_context(connect(scheduler, workers))
        if monitor:
            from wavflows.runtime.monitoring import reporting_to

            fire_and_forget(
                [client.submit(_load_flows, workers=[each], pure=False) for each in client.nthreads()]
            )
            stack.enter_context(reporting_to(server))
        yield client


def _load_flows() -> None:
    import_module("wavflows.flows.monitored")
