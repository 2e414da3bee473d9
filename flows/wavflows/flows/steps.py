"""The order of work in a run, the same with Prefect and without."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from wavcore.errors import DamageError, WavdexError
from wavcore.indexing.batch import Receipt, index_batch
from wavcore.indexing.learning import cluster, learn
from wavcore.indexing.options import IndexOptions
from wavcore.indexing.publishing import Publication
from wavcore.indexing.report import IndexReport
from wavcore.indexing.run import Indexing
from wavcore.indexing.segmenting import build_segment
from wavcore.indexing.shrinking import shrink
from wavcore.indexing.survey import survey_scenes
from wavcore.indexing.timing import Timed, timed
from wavcore.store.root import Store
from wavcore.studies.compression import Study, StudyOptions, StudyReport, compare, measure
from wavcore.studies.evaluation import EvaluateOptions, Evaluation, EvaluationReport, score_block
from wavcore.viewer import summaries
from wavflows.runtime.runner import Runner


class ScenesFailed(WavdexError):
    """Fails the flow run, after the other scenes have been indexed and published."""

    def __init__(self, report: IndexReport) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        failed = summaries.count(len(self.report.failed), "scene")
        return f"{failed} failed; the store holds {summaries.count(self.report.scenes, 'scene')}."


def run_index(runner: Runner, source: str, location: str, options: IndexOptions) -> IndexReport:
    store = Store(location)
    marked = {""}
    with store.locked():
        while True:
            try:
                return carry_out(runner, store, runner.step("list scenes", Indexing, source, store, options))
            except DamageError as error:
                # Found only on reading it. Once marked, that part is made again.
                if (part := store.mark_damaged(error)) in marked:
                    raise
                marked.add(part)
            store.load()


def carry_out(runner: Runner, store: Store, indexing: Indexing) -> IndexReport:
    with runner.checking(store, indexing.files):
        surveys = runner.map("Surveying", survey_scenes, indexing.surveys(runner.workers))
        batches = runner.step("plan", indexing.plan, surveys, runner.workers)
        receipt = Receipt.sum(runner.map("Indexing", index_batch, batches))
        publication = indexing.conclude(receipt)
        return indexing.report(publication, receipt.seconds | publish(runner, publication))


def publish(runner: Runner, publication: Publication) -> dict[str, float]:
    """Returns the seconds spent in each stage that had work."""
    seconds = {}

    def stage[Result](
        name: str, function: Callable[[Any], Timed[Result]], work: Sequence[Any]
    ) -> list[Result]:
        done = runner.map(f"{name.title()}ing", function, work)
        if done:
            seconds[name] = sum(each.seconds for each in done)
        return [each.result for each in done]

    metrics = _joined(stage("learn", learn, publication.lessons(runner.workers)))
    indexes = _joined(stage("cluster", cluster, publication.clusterings(metrics)))
    segments = stage("publish", build_segment, publication.segmentings(indexes))
    shrunk = _joined(stage("shrink", shrink, publication.shrinkings(segments)))
    committing = runner.step("commit", timed(publication.commit), shrunk)
    return seconds and seconds | {"commit": committing.seconds}


def _joined[Value](parts: Iterable[Mapping[str, Value]]) -> dict[str, Value]:
    return {name: value for part in parts for name, value in part.items()}


def run_evaluate(runner: Runner, location: str, options: EvaluateOptions) -> EvaluationReport:
    store = Store(location)
    with store.locked():
        evaluation = Evaluation(store, options)
        blocks = runner.step("plan", evaluation.plan, runner.workers)
        with runner.checking(store):
            tallies = runner.map("Comparing", score_block, blocks)
        return runner.step("reduce", evaluation.reduce, tallies)


def run_study(runner: Runner, source: str, options: StudyOptions) -> StudyReport:
    study = runner.step("list scenes", Study, source, options)
    with runner.checking(None, study.files):
        surveys = runner.map("Surveying", survey_scenes, study.surveys(runner.workers))
        measured = runner.map("Quantizing", measure, runner.step("plan", study.plan, surveys, runner.workers))
    compared = runner.map("Comparing", compare, study.comparisons(measured, runner.workers))
    return runner.step("reduce", study.reduce, compared)
