"""A task sent to Dask costs a quarter of a second, so each is a whole batch.

It calls the stages as subtasks in its own process: the UI shows them one by one, while the pixels
stay on the worker that read them.
"""

from collections.abc import Callable
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.logging import get_run_logger

from wavcore.pipeline import batch, evaluation, study, survey
from wavcore.search.metrics import Scores, Tally


def named(name: str, run_name: str | None = None) -> Callable[[Callable[..., Any]], Task[..., Any]]:
    """Runs resume from the store, so Prefect need neither hash arguments nor keep results."""
    return task(name=name, task_run_name=run_name or name, cache_policy=NO_CACHE, persist_result=False)


STAGES = {name: named(name)(stage) for name, stage in batch.STAGES.items()}


@named("survey", "survey {work.name}")
def survey_scenes(work: survey.Survey) -> survey.Survey:
    return survey.survey_scenes(work)


@named("batch", "batch {work.name}")
def index_batch(work: batch.Batch) -> batch.Receipt:
    receipt = batch.index_batch(work, STAGES)
    timings = ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in receipt.seconds.items())
    get_run_logger().info("%d blocks: %s", len(work.jobs), timings)
    return receipt


@named("distances", "distances {work.name}")
def score_block(work: evaluation.DistanceBlock) -> tuple[str, Tally]:
    return evaluation.score_block(work)


@named("quantize", "quantize {work.name}")
def measure(work: study.Measuring) -> study.Measuring:
    return study.measure(work, STAGES)


@named("distances", "distances {work.name}")
def compare(work: study.Comparing) -> dict[study.Trial, Scores]:
    return study.compare(work)


TASK_FOR: dict[Callable[..., Any], Task[..., Any]] = {
    survey.survey_scenes: survey_scenes,
    batch.index_batch: index_batch,
    evaluation.score_block: score_block,
    study.measure: measure,
    study.compare: compare,
}
