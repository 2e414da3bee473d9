"""Index, evaluate and study, from Python. The command line calls these."""

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from wavcore.errors import DamageError
from wavcore.methods import comparison
from wavcore.pipeline.evaluation import EvaluateOptions, Evaluation, EvaluationReport
from wavcore.pipeline.indexing import Indexing, IndexOptions, IndexReport
from wavcore.pipeline.study import Study, StudyOptions, StudyReport
from wavcore.rasters.sources import locate
from wavcore.store.root import Store
from wavflows.cluster import address
from wavflows.environment import users_api
from wavflows.runner import Runner
from wavflows.services import services
from wavflows.steps import run_evaluate, run_index, run_study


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
                return indexing.publish([])
    arguments = str(locate(source)), str(target.path), chosen
    with services(scheduler, workers, monitor) as client:
        if not monitor:
            return run_index(Runner(client), *arguments)
        from wavflows.flows import ScenesFailed, index_flow

        try:
            return index_flow(*arguments, address(client))
        except ScenesFailed as error:
            return error.report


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
    with services(scheduler, workers, monitor) as client:
        if not monitor:
            return run_evaluate(Runner(client), str(target.path), chosen)
        from wavflows.flows import evaluate_flow

        return evaluate_flow(str(target.path), chosen, address(client))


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
    with services(scheduler, workers, monitor) as client:
        if not monitor:
            return run_study(Runner(client), location, chosen)
        from wavflows.flows import study_flow

        return study_flow(location, chosen, address(client))
