"""The Dask cluster: the user's own, or one started on loopback for the run."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.comm.addressing import resolve_address
from distributed.system import MEMORY_LIMIT

from wavcore.errors import WavdexError
from wavflows.runtime.environment import LOCAL_WORKER, NO_TELEMETRY, defaults, set_defaults
from wavflows.runtime.signals import starting_workers

_BYTES_PER_WORKER = 2 << 30
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 600
# A task carries the records of its scenes, and a user could do nothing about Dask's warning.
_CLIENT_CONFIG = {"distributed.admin.large-graph-warning-threshold": "1GB"}
_LOCAL_CONFIG = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": LOCAL_WORKER["MALLOC_TRIM_THRESHOLD_"],
    # Its own gauges would wake every process fifty times a second, for a dashboard that is off.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.allowed-failures": 1,  # the runner tries again, with less
}


@contextmanager
def connect(scheduler: str | None = None, workers: int | None = None) -> Iterator[Client]:
    """A client of the `scheduler` at an address, or of new local `workers`: by default one per core."""
    with dask.config.set(_CLIENT_CONFIG), ExitStack() as stack:
        if scheduler is None:
            cluster = stack.enter_context(_local_cluster(workers))
            yield stack.enter_context(Client(cluster, set_as_default=False))
            return
        try:
            resolve_address(scheduler)  # a client given a malformed address hangs at exit
            client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise WavdexError(f"There is no Dask scheduler at {scheduler}: {error}") from None
        try:
            client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            raise WavdexError(f"No worker joined {scheduler} within {_WORKER_SECONDS} seconds.") from None
        try:
            client.run(set_defaults, NO_TELEMETRY)
        except Exception as error:
            raise WavdexError(f"The workers of {scheduler} need wavdex installed: {error}") from None
        yield client


def address(client: Client) -> str:
    assert client.scheduler is not None
    return str(client.scheduler.address)


@contextmanager
def _local_cluster(workers: int | None) -> Iterator[LocalCluster]:
    with defaults(LOCAL_WORKER), dask.config.set(_LOCAL_CONFIG), ExitStack() as stack:
        try:
            # A cluster interrupted as it starts hangs.
            with starting_workers():
                cluster = LocalCluster(
                    n_workers=workers or max(min(CPU_COUNT, MEMORY_LIMIT // _BYTES_PER_WORKER), 1),
                    threads_per_worker=1,
                    preload=dask.config.get("distributed.worker.preload") or ["wavflows.runtime.preload"],
                    memory_limit=0,  # batches bound it, and a worker paused for memory would never resume
                    host="127.0.0.1",
                    # Its default binds every interface, whatever `host` says.
                    dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    silence_logs=logging.CRITICAL,
                )
                stack.enter_context(cluster)
        except RuntimeError as error:
            raise WavdexError(
                f"The local workers did not start ({error.__cause__ or error}). They import the script that "
                'starts them, so its calls belong under `if __name__ == "__main__":`.'
            ) from None
        yield cluster
