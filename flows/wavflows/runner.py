"""Running units of work on Dask, with a progress bar. `monitoring` adds Prefect to this."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker, as_completed
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from wavcore.errors import WavdexError

Result = TypeVar("Result")


class Runner:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.workers = max(sum(client.nthreads().values()), 1)

    def step(self, name: str, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function in this process."""
        return function(*arguments)

    def map(self, title: str, function: Callable[[Any], Result], work: Sequence[Any]) -> list[Result]:
        """Call a function on the cluster for each unit of work. Every one has succeeded if this returns."""
        if not work:
            return []
        futures = [self._submit(function, unit) for unit in work]
        places = {future.key: place for place, future in enumerate(futures)}
        results = {}
        try:
            for future in self._track(title, futures):
                place = places[future.key]
                try:
                    results[place] = self._result(future)
                except KilledWorker:
                    raise WavdexError(
                        f"Workers kept dying on {work[place].name}, perhaps for lack of memory. "
                        "Finished work is kept; try fewer --workers."
                    ) from None
        finally:
            for future in futures:
                future.release()
        return [results[place] for place in range(len(work))]

    def _submit(self, function: Callable[[Any], Any], unit: Any) -> Future[Any]:
        return self._client.submit(function, unit, pure=False)

    def _result(self, future: Future[Any]) -> Any:
        return future.result()

    def _track(self, title: str, futures: list[Future[Any]]) -> Iterator[Future[Any]]:
        columns = TextColumn(f"{title:<10}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False
        ) as bar:
            yield from bar.track(as_completed(futures, loop=futures[0].client.loop), total=len(futures))
