"""The Prefect flows. Each starts a local Dask cluster unless it is given a `scheduler`."""

import base64
import io
import re
from pathlib import Path

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.logging import get_run_logger
from prefect.runtime import flow_run

from wavcore.errors import WavdexError
from wavcore.pipeline.evaluation import EvaluateOptions, EvaluationReport
from wavcore.pipeline.indexing import IndexOptions, IndexReport
from wavflows import summaries
from wavflows.monitoring import monitored_runner
from wavflows.steps import run_evaluate, run_index


class ScenesFailed(WavdexError):
    """Fails the flow run, after the other scenes have been indexed and published."""

    def __init__(self, report: IndexReport) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"{summaries.count(len(self.report.failed), 'scene')} failed; the others are indexed."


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
        _show("index-summary", summaries.index_lines(report), summaries.stage_table(report))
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
    from wavcore.viewer.pictures import save_curves  # Matplotlib would slow every index run

    with monitored_runner(scheduler, workers) as runner:
        report = run_evaluate(runner, store, options or EvaluateOptions())
        save_curves(report.methods, picture := io.BytesIO())
        curves = f"![Curves](data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()})"
        _show("evaluation", summaries.evaluation_lines(report), summaries.score_table(report), curves)
    return report


def _show(key: str, lines: list[str], table: list[list[str]], picture: str = "") -> None:
    """Put a result in the run's log and in an artifact."""
    get_run_logger().info("%s", "\n".join(lines))
    create_markdown_artifact(
        "\n\n".join([*map(_escaped, lines), _table(table), picture]), key, _escaped(lines[0])
    )


def _table(rows: list[list[str]]) -> str:
    header, *body = rows
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)) if body else ""
    )


def _escaped(text: str) -> str:
    """File names stay text in Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
