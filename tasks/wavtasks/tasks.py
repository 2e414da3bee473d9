"""A task sent to Dask costs a quarter of a second, so each is a whole batch.

It calls the stages as subtasks in its own process: the UI shows them one by one, while the pixels
stay on the worker that read them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.logging import get_run_logger

from wavcore.pipeline import batch, evaluation, study, survey


def named(name: str, run_name: str | None = None) -> Callable[[Callable[..., Any]], Task[..., Any]]:
    """Runs resume from the store, so Prefect need neither hash arguments nor keep results."""
    return task(name=name, task_run_name=run_name or name, cache_policy=NO_CACHE, persist_result=False)


STAGES = {name: named(name)(stage) for name, stage in batch.STAGES.items()}


class Parcel:
    """A unit of work. Prefect would walk through every scene and tile of a dataclass, seeking futures."""

    def __init__(self, unit: Any) -> None:
        self.unit = unit


def _on_the_cluster(name: str, function: Callable[[Any], Any]) -> Task[..., Any]:
    def run(work: Parcel) -> Any:
        return function(work.unit)

    run.__name__ = name  # which Dask shows
    return named(name, name + " {work.unit.name}")(run)


def _index_batch(work: batch.Batch) -> batch.Receipt:
    receipt = batch.index_batch(work, STAGES)
    timings = ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in receipt.seconds.items())
    get_run_logger().info("%d blocks: %s", len(work.jobs), timings)
    return receipt


TASK_FOR: dict[Callable[..., Any], Task[..., Any]] = {
    survey.survey_scenes: _on_the_cluster("survey", survey.survey_scenes),
    batch.index_batch: _on_the_cluster("batch", _index_batch),
    evaluation.score_block: _on_the_cluster("distances", evaluation.score_block),
    study.measure: _on_the_cluster("quantize", partial(study.measure, stages=STAGES)),
    study.compare: _on_the_cluster("distances", study.compare),
}
