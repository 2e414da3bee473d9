"""What loopback hides: a worker that sees another source, store, version of wavdex or Prefect server."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from distributed import Client, Worker, WorkerPlugin

from wavcore import locations
from wavcore.errors import WavdexError
from wavcore.store.root import Store

_PROBES = 8
_API_SECONDS = 15


@dataclass
class Expectations(WorkerPlugin):
    """Dask runs `setup` on every worker before it takes our tasks, those that join later too."""

    name: str
    version: str
    marker: str
    """A file in the store, which holds `name`."""
    files: dict[str, locations.Stamp]
    flow_run_url: str

    def setup(self, worker: Worker) -> None:
        if fault := self.fault():
            worker.log_event(self.name, f"Worker {worker.name} at {worker.address} {fault}")

    def fault(self) -> str:
        if (own := version("wavdex")) != self.version:
            return f"has wavdex {own}, not {self.version}."
        if self.marker and _attempt(lambda: locations.path_of(self.marker).read_text()) != self.name:
            return f"does not see this store at {self.marker.rpartition('/')[0]}."
        # Any one will do, since a file may rightly change during a run.
        seen = _attempt(lambda: locations.stamps(list(self.files))) or []
        if self.files and not any(a == b for a, b in zip(seen, self.files.values(), strict=False)):
            return (
                f"does not see the source as the flow does: {next(iter(self.files))} is missing or differs."
            )
        if self.flow_run_url and _attempt(self._api_status) in (None, 404):
            api = self.flow_run_url.rpartition("/flow_runs")[0].rpartition("@")[2]
            return (
                f"does not reach this run's Prefect API at {api}. Set PREFECT_API_URL, or give --no-monitor."
            )
        return ""

    def _api_status(self) -> int:
        """Any answer but "not found" will do. It sends no credentials, and so need not trust the server."""
        import httpx

        return httpx.get(
            httpx.URL(self.flow_run_url).copy_with(userinfo=b""), timeout=_API_SECONDS, verify=False
        ).status_code


def _attempt(function: Callable[[], Any]) -> Any:
    with suppress(Exception):
        return function()


@contextmanager
def checked_workers(
    client: Client, store: Store | None, files: Sequence[str], flow_run_url: str
) -> Iterator[Callable[[], None]]:
    """Gives a function that raises an error if any worker, by then, has differed."""
    name, marker = f"wavdex-{uuid.uuid4().hex}", store.marker if store else None
    probes = files[:: len(files) // _PROBES + 1]
    stamps = {file: stamp for file, stamp in zip(probes, locations.stamps(probes), strict=True) if stamp}
    expected = Expectations(name, version("wavdex"), str(marker or ""), dict(stamps), flow_run_url)

    def confirm() -> None:
        for _, fault in client.get_events(name):
            raise WavdexError(f"{fault} Nothing was published.")

    if marker:
        marker.write_text(name)
    try:
        client.register_plugin(expected)
        # An event takes a moment to arrive, so those here now are asked again.
        for address, fault in client.run(expected.fault).items():
            if fault:
                worker = client.scheduler_info(-1)["workers"].get(address, {}).get("name", "")
                raise WavdexError(f"Worker {worker} at {address} {fault}")
        yield confirm
    finally:
        with suppress(Exception):
            client.unregister_worker_plugin(name)
        if marker:
            marker.unlink(missing_ok=True)
