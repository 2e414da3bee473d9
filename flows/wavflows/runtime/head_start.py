"""What a command can start before its own imports, which take a second.

Local workers are forked from one process that has imported everything, so that each need not. That
process serves the whole program, so only the command line starts it, and never the Python API.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import forkserver

import psutil

from wavflows.runtime.environment import LOCAL_WORKER, PRELOADED, defaults, prefect_variables, users_api
from wavflows.runtime.server import local_server
from wavflows.runtime.signals import starting_workers


@contextmanager
def head_start(scheduler: str | None, monitor: bool, has_work: bool = True) -> Iterator[None]:
    """The server waits unless the run surely `has_work`."""
    with ExitStack() as stack:
        if monitor and has_work and not users_api():
            stack.enter_context(local_server())
        if not scheduler:
            stack.enter_context(_parent_of_workers(monitor))
        yield


@contextmanager
def _parent_of_workers(monitor: bool) -> Iterator[None]:
    forkserver.set_forkserver_preload(["wavflows.runtime.preload"])
    modules = "wavflows.cli wavflows.flows.steps" + " wavtasks prefect_dask prefect.task_engine" * monitor
    # Or a file in the working folder could stand in for a module that it imports.
    variables = LOCAL_WORKER | prefect_variables(monitor) | {"PYTHONSAFEPATH": "1", PRELOADED: modules}
    with defaults(variables), starting_workers():
        forkserver.ensure_running()
    try:
        with defaults({"DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD": "forkserver"}):
            yield
    finally:
        for child in psutil.Process().children():  # left alone, it would first finish its imports
            with suppress(psutil.Error):
                if "multiprocessing.forkserver" in " ".join(child.cmdline()):
                    child.kill()
