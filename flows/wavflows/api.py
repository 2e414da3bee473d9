"""Index, evaluate and study, from Python. The command line calls these."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from wavcore.errors import DamageError
from wavcore.methods import comparison
from wavcore.pipeline.evaluation import EvaluateOptions, Evaluation, EvaluationReport
from wavcore.pipeline.index_report import IndexReport
from wavcore.pipeline.indexing import Indexing, IndexOptions
from wavcore.pipeline.study import Study, StudyOptions, StudyReport
from wavcore.pipeline.upkeep import remove_scenes
from wavcore.rasters.sources import locate
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot
from wavflows.cluster import address
from wavflows.environment import users_api
from wavflows.runner import Runner
from wavflows.services import services
from wavflows.steps import ScenesFailed, run_evaluate, run_index, run_study


def index(
    source: str | Path,
    store: str | Path,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    monitor: bool = True,
    **options: Any,
) -> IndexReport:
    """Bring `store` up to date with a folder or a CSV. `options` are the fields of `IndexOptions`.

    Bad scenes raise nothing: they are in the report's `failed`.
    """
    chosen, target = IndexOptions(**options), Store(store)
    # Mistakes are reported, and a run with nothing to do ends, before anything slow starts.
    with target.locked() if target.snapshot else nullcontext():
        indexing = Indexing(source, target, chosen)
        watched = monitor and users_api()
        if target.snapshot and not watched and not indexing.has_work:
            with suppress(DamageError):  # a full run mends that
                indexing.settle([])
                return indexing.publish([])
    try:
        return _run(
            run_index, str(locate(source)), str(target.path), chosen, on=(scheduler, workers, monitor)
        )
    except ScenesFailed as error:
        return error.report


def remove(store: str | Path, ids: str | Iterable[str]) -> None:
    """Take scenes out of a store, and reclaim their space. Their files are not touched.

    `store` is its folder or URL, and `ids` is one scene id or several. If any is unknown, `WavdexError` is
    raised and nothing is removed. For example: `wavflows.remove("store", ["harbour", "dunes"])`.
    """
    target = Store(store)
    Snapshot(target)  # locking would make a folder where there is no store
    with target.locked():
        remove_scenes(target, [ids] if isinstance(ids, str) else list(ids))


def evaluate(
    store: str | Path,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    monitor: bool = True,
    **options: Any,
) -> EvaluationReport:
    """Score the store's methods with every tile as a query. `options` are the fields of `EvaluateOptions`."""
    chosen, target = EvaluateOptions(**options), Store(store)
    Evaluation(target, chosen)  # reports mistakes before anything slow starts
    return _run(run_evaluate, str(target.path), chosen, on=(scheduler, workers, monitor))


def compare(
    source: str | Path,
    store: str | Path,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    monitor: bool = True,
    **options: Any,
) -> tuple[IndexReport, EvaluationReport]:
    """Index and evaluate with the published methods for pairs or, if there are none, for single images."""
    indexing = Indexing(source, Store(store), IndexOptions(**options))
    methods = comparison(indexing.has_pairs, indexing.settings.tile, indexing.settings.levels)
    with services(scheduler, workers, monitor) as client:  # one server and one cluster for both flows
        shared: dict[str, Any] = {"methods": methods, "scheduler": address(client), "monitor": monitor}
        return index(source, store, **shared, **options), evaluate(store, **shared)


def study(
    source: str | Path,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    monitor: bool = True,
    **options: Any,
) -> StudyReport:
    """Score every compression scheme at every pair of rates. `options` are the fields of `StudyOptions`."""
    chosen, location = StudyOptions(**options), str(locate(source))
    Study(source, chosen)  # reports mistakes before anything slow starts
    return _run(run_study, location, chosen, on=(scheduler, workers, monitor))


def _run[Result](
    steps: Callable[..., Result], *arguments: Any, on: tuple[str | None, int | None, bool]
) -> Result:
    """As a Prefect flow or, unmonitored, on Dask alone."""
    *_, monitor = on
    with services(*on) as client:
        if not monitor:
            return steps(Runner(client), *arguments)
        from wavflows.flows import FLOW_FOR

        return FLOW_FOR[steps](*arguments, address(client))
