"""Running units of work: in this process, or on Dask with a progress bar. `monitoring` adds Prefect."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol, Self, runtime_checkable

from distributed import Client, Future, KilledWorker, as_completed
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from wavcore.errors import WavdexError
from wavcore.store.root import Store
from wavflows.runtime.checks import checked_workers

_MOST_DEATHS = 16  # in one round; any more, and the machines are at fault rather than some scenes
_RETRIES = 2
_DEADLY = "Each worker that took it died, from a crash in a decoder or for lack of memory."


@runtime_checkable
class Divisible(Protocol):
    """Work on scenes, any one of which may be what kills a worker."""

    def split(self) -> Sequence[Self]: ...

    def abandoned(self, reason: str) -> Any:
        """The result, with its scenes marked as failed."""


class Runner:
    """Does all in this process, for work too small to start a cluster for."""

    workers = 1

    def checking(self, _store: Store | None, _files: Sequence[str] = (), /) -> AbstractContextManager[None]:
        """Meanwhile, a worker that does not see these as we do stops the run."""
        return nullcontext()

    def step[Result](self, _name: str, function: Callable[..., Result], /, *arguments: Any) -> Result:
        """Call a function in this process."""
        return function(*arguments)

    def map[Result](
        self, _title: str, function: Callable[[Any], Result], work: Sequence[Any], /
    ) -> list[Result]:
        """Call a function for each unit of work."""
        return [function(unit) for unit in work]


class DaskRunner(Runner):
    flow_run_url = ""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._confirm_workers: Callable[[], None] = lambda: None
        self.workers = max(sum(client.nthreads().values()), 1)

    @contextmanager
    def checking(self, store: Store | None, files: Sequence[str] = ()) -> Iterator[None]:
        with checked_workers(self._client, store, files, self.flow_run_url) as self._confirm_workers:
            yield

    def map[Result](self, title: str, function: Callable[[Any], Result], work: Sequence[Any]) -> list[Result]:
        """A unit that kills its workers is split, until the scene at fault is alone and `abandoned`."""
        results, deadly = self._attempt(title, function, work)
        while deadly:
            if len(deadly) > _MOST_DEATHS or not isinstance(deadly[0], Divisible):
                raise WavdexError(
                    f"Workers kept dying on {deadly[0].name}, perhaps for lack of memory. "
                    "Finished work is kept; try fewer --workers."
                )
            halves = [unit.split() for unit in deadly]
            # Dask may blame a task for its neighbour's crash, so the last try is on its own.
            for unit in (unit for unit, parts in zip(deadly, halves, strict=True) if not parts):
                results += self._attempt("Retrying", function, [unit])[0] or [unit.abandoned(_DEADLY)]
            more, deadly = self._attempt("Retrying", function, [part for parts in halves for part in parts])
            results += more
        return results

    def _attempt[Result](
        self, title: str, function: Callable[[Any], Result], work: Sequence[Any]
    ) -> tuple[list[Result], list[Any]]:
        """The results in order, and the units that killed their workers."""
        futures = [self._submit(function, unit) for unit in work]
        places = {future.key: place for place, future in enumerate(futures)}
        results, deadly = {}, []
        try:
            for future in self._track(title, futures) if futures else ():
                self._confirm_workers()
                try:
                    results[places[future.key]] = self._result(future)
                except KilledWorker:
                    deadly.append(work[places[future.key]])
                future.release()  # or a worker that dies later would have its finished tasks run again
        finally:
            for future in futures:
                future.release()
        return [results[place] for place in sorted(results)], deadly

    def _submit(self, function: Callable[[Any], Any], unit: Any) -> Future[Any]:
        return self._client.submit(function, unit, pure=False, retries=_RETRIES)

    def _result(self, future: Future[Any]) -> Any:
        return future.result()

    def _track(self, title: str, futures: list[Future[Any]]) -> Iterator[Future[Any]]:
        columns = TextColumn(f"{title:<10}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False
        ) as bar:
            yield from bar.track(as_completed(futures, loop=futures[0].client.loop), total=len(futures))
