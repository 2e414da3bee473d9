"""Index, evaluate and study, from Python. The command line calls these."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from wavcore.errors import DamageError
from wavcore.indexing.options import IndexOptions
from wavcore.indexing.report import IndexReport
from wavcore.indexing.run import Indexing, removal
from wavcore.methods import comparison
from wavcore.sources.listing import locate
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot
from wavcore.studies.compression import RATES, Study, StudyOptions, StudyReport
from wavcore.studies.evaluation import EvaluateOptions, Evaluation, EvaluationReport
from wavflows.flows.steps import ScenesFailed, carry_out, publish, run_evaluate, run_index, run_study
from wavflows.runtime.cluster import address
from wavflows.runtime.environment import users_api
from wavflows.runtime.runner import DaskRunner, Runner
from wavflows.runtime.services import services

type Where = tuple[str | None, int | None, bool]
"""A run's scheduler, its number of local workers, and whether it is monitored."""


def index(
    source: str | Path,
    store: str | Path,
    *,
    methods: Sequence[str] = (),
    labels: str | None = None,
    single: bool = False,
    retry_failed: bool = False,
    prune: bool = False,
    relearn: bool = False,
    tile: int | None = None,
    stride: int | None = None,
    wavelet: str | None = None,
    levels: int | None = None,
    disparity: str | None = None,
    white_level: float | None = None,
    resolution: float | None = None,
    dem: str | Path | None = None,
    bands: str | list[int] | None = None,
    quantizer: str | None = None,
    rate: float | None = None,
    signatures_only: bool | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    monitor: bool = True,
) -> IndexReport:
    """Bring `store` up to date with `source`, which is a folder or a CSV of scenes.

    The keywords are the options of `wavdex index`: `tile` and `stride` are in pixels, `resolution` in metres
    per pixel and `rate` in bits per pixel. Those left out are the store's own. Bad scenes raise nothing, but
    are in the report's `failed`. For example: `wavflows.index("archive", "store", tile=128).items`.
    """
    return _index(source, store, _options(IndexOptions, locals()), (scheduler, workers, monitor))


def _index(source: str | Path, store: str | Path, options: IndexOptions, on: Where) -> IndexReport:
    target, (*_, monitor) = Store(store), on
    # Mistakes are reported, and a run with nothing to do ends, before anything slow starts.
    with target.locked() if target.snapshot else nullcontext():
        indexing = Indexing(source, target, options)
        if target.snapshot and not (monitor and users_api()) and not indexing.has_work:
            with suppress(DamageError):  # a full run mends that
                return carry_out(Runner(), target, indexing)
    try:
        return _run(run_index, str(locate(source)), str(target.path), options, on=on)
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
        publish(Runner(), removal(target, [ids] if isinstance(ids, str) else ids))


def evaluate(
    store: str | Path,
    *,
    methods: Sequence[str] = (),
    leave_one_out: bool = False,
    neighbours: int = 20,
    matrix: bool = False,
    rerank: bool = True,
    queries: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    monitor: bool = True,
) -> EvaluationReport:
    """Score the store's methods, with every tile as a query.

    The keywords are the options of `wavdex evaluate`; `neighbours` and `queries` count tiles.
    For example: `wavflows.evaluate("store", leave_one_out=True).methods["wavcov"].anmrr`.
    """
    options, target = _options(EvaluateOptions, locals()), Store(store)
    Evaluation(target, options)  # reports mistakes before anything slow starts
    return _run(run_evaluate, str(target.path), options, on=(scheduler, workers, monitor))


def compare(
    source: str | Path,
    store: str | Path,
    *,
    labels: str | None = None,
    single: bool = False,
    retry_failed: bool = False,
    prune: bool = False,
    relearn: bool = False,
    tile: int | None = None,
    stride: int | None = None,
    wavelet: str | None = None,
    levels: int | None = None,
    disparity: str | None = None,
    white_level: float | None = None,
    resolution: float | None = None,
    dem: str | Path | None = None,
    bands: str | list[int] | None = None,
    quantizer: str | None = None,
    rate: float | None = None,
    signatures_only: bool | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    monitor: bool = True,
) -> tuple[IndexReport, EvaluationReport]:
    """Index and evaluate with the published methods for pairs or, if there are none, for single images.

    The keywords are those of `index`. For example: `indexed, scores = wavflows.compare("archive", "store")`.
    """
    options = _options(IndexOptions, locals())
    indexing = Indexing(source, Store(store), options)
    options.methods = comparison(indexing.has_pairs, indexing.settings.tile, indexing.settings.levels)
    with services(scheduler, workers, monitor) as client:  # one server and one cluster for both flows
        indexed = _index(source, store, options, (address(client), None, monitor))
        return indexed, evaluate(store, methods=options.methods, scheduler=address(client), monitor=monitor)


def study(
    source: str | Path,
    *,
    rates: Sequence[float] = RATES,
    labels: str | None = None,
    single: bool = False,
    tile: int | None = None,
    wavelet: str | None = None,
    levels: int | None = None,
    white_level: float | None = None,
    bands: str | list[int] | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    monitor: bool = True,
) -> StudyReport:
    """Score every compression scheme at every pair of `rates`, in bits per pixel. Nothing is stored.

    The other keywords are those of `index`. For example: `wavflows.study("archive", rates=[0.25, 1]).scores`.
    """
    options, location = _options(StudyOptions, locals()), str(locate(source))
    Study(source, options)  # reports mistakes before anything slow starts
    return _run(run_study, location, options, on=(scheduler, workers, monitor))


def _options[Options: (IndexOptions, EvaluateOptions, StudyOptions)](
    kind: type[Options], arguments: dict[str, Any]
) -> Options:
    """From those of a function's arguments that have the names of its fields."""
    return kind(**{field.name: arguments[field.name] for field in fields(kind) if field.name in arguments})


def _run[Result](steps: Callable[..., Result], *arguments: Any, on: Where) -> Result:
    """As a Prefect flow or, unmonitored, on Dask alone."""
    *_, monitor = on
    with services(*on) as client:
        if not monitor:
            return steps(DaskRunner(client), *arguments)
        from wavflows.flows.monitored import FLOW_FOR

        return FLOW_FOR[steps](*arguments, address(client))
