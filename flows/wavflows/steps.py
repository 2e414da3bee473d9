"""The order of work in a run, the same with Prefect and without."""

from wavcore.errors import DamageError, WavdexError
from wavcore.pipeline.batch import index_batch
from wavcore.pipeline.evaluation import EvaluateOptions, Evaluation, EvaluationReport, score_block
from wavcore.pipeline.index_report import IndexReport
from wavcore.pipeline.indexing import Indexing, IndexOptions
from wavcore.pipeline.study import Study, StudyOptions, StudyReport, compare, measure
from wavcore.pipeline.survey import survey_scenes
from wavcore.store.batches import batch_of, mark_damaged
from wavcore.store.root import Store
from wavflows import summaries
from wavflows.runner import Runner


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
    marked = set()
    with store.locked():
        while True:
            try:
                return _index(runner, source, store, options)
            except DamageError as error:
                # Found only on reading it. Once marked, the batch is made again.
                if not (batch := batch_of(store.batches, error.path)) or batch in marked:
                    raise
                mark_damaged(batch, error)
                marked.add(batch)
            store.load()


def _index(runner: Runner, source: str, store: Store, options: IndexOptions) -> IndexReport:
    indexing = runner.step("list scenes", Indexing, source, store, options)
    with runner.checking(store, indexing.files):
        surveys = runner.map("Surveying", survey_scenes, indexing.surveys(runner.workers))
        batches = runner.step("plan", indexing.plan, surveys, runner.workers)
        receipts = runner.map("Indexing", index_batch, batches)
    return runner.step("publish", indexing.publish, receipts)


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
