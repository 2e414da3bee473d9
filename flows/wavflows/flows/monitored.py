"""The steps of each run, as a flow that the Prefect UI shows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.logging import get_run_logger
from prefect.runtime import flow_run

from wavcore import Archive
from wavcore.indexing.options import IndexOptions
from wavcore.indexing.report import IndexReport
from wavcore.studies.compression import StudyOptions, StudyReport
from wavcore.studies.evaluation import EvaluateOptions, EvaluationReport
from wavcore.viewer import summaries
from wavcore.viewer.reports import Section, evaluation_sections, study_sections
from wavflows.flows.steps import ScenesFailed, run_evaluate, run_index, run_study
from wavflows.runtime.monitoring import monitored_runner


def _run_name() -> str:
    return Path(flow_run.parameters["store"]).name


@flow(name="wavdex-index", flow_run_name=_run_name, persist_result=False)
def index_flow(
    source: str,
    store: str,
    options: IndexOptions | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> IndexReport:
    """Bring a store up to date with a folder or a CSV of scenes."""
    with monitored_runner(scheduler, workers) as runner:
        report = run_index(runner, source, store, options or IndexOptions())
        _show(
            "index-summary",
            [Section("Summary", summaries.index_lines(report), summaries.stage_table(report))],
        )
    if report.failed:
        raise ScenesFailed(report)
    return report


@flow(name="wavdex-evaluate", flow_run_name=_run_name, persist_result=False)
def evaluate_flow(
    store: str,
    options: EvaluateOptions | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> EvaluationReport:
    """Compare every tile of a store with every other, and score the rankings."""
    with monitored_runner(scheduler, workers) as runner:
        report = run_evaluate(runner, store, options or EvaluateOptions())
        _show("evaluation", evaluation_sections(Archive(store), report))
    return report


@flow(
    name="wavdex-study", flow_run_name=lambda: Path(flow_run.parameters["source"]).name, persist_result=False
)
def study_flow(
    source: str, options: StudyOptions | None = None, scheduler: str | None = None, workers: int | None = None
) -> StudyReport:
    """Score every compression scheme at every pair of rates."""
    with monitored_runner(scheduler, workers) as runner:
        report = run_study(runner, source, options or StudyOptions())
        _show("study", study_sections(report))
    return report


FLOW_FOR: dict[Callable[..., Any], Callable[..., Any]] = {
    run_index: index_flow,
    run_evaluate: evaluate_flow,
    run_study: study_flow,
}


def _show(key: str, sections: list[Section]) -> None:
    """Put a result in the run's log, and each section in an artifact."""
    get_run_logger().info("%s", "\n".join(sections[0].lines))
    for number, section in enumerate(sections):
        suffix = f"-{section.title.lower().replace(' ', '-')}" if number else ""
        create_markdown_artifact(section.markdown(), key + suffix, section.title)
