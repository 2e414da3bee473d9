"""The order of work in a run, the same with Prefect and without."""

from wavcore.pipeline.batch import index_batch
from wavcore.pipeline.evaluation import EvaluateOptions, Evaluation, EvaluationReport, score_block
from wavcore.pipeline.indexing import Indexing, IndexOptions, IndexReport
from wavcore.pipeline.study import Study, StudyOptions, StudyReport, compare, measure
from wavcore.pipeline.survey import survey_scenes
from wavcore.store.root import Store
from wavflows.runner import Runner


def run_index(runner: Runner, source: str, location: str, options: IndexOptions) -> IndexReport:
    store = Store(location)
    with store.locked():
        indexing = runner.step("list scenes", Indexing, source, store, options)
        surveys = runner.map("Surveying", survey_scenes, indexing.surveys(runner.workers))
        batches = runner.step("plan", indexing.plan, surveys, runner.workers)
        receipts = runner.map("Indexing", index_batch, batches)
        return runner.step("publish", indexing.publish, receipts)


def run_evaluate(runner: Runner, location: str, options: EvaluateOptions) -> EvaluationReport:
    store = Store(location)
    with store.locked():
        evaluation = Evaluation(store, options)
        blocks = runner.step("plan", evaluation.plan, runner.workers)
        tallies = runner.map("Comparing", score_block, blocks)
        return runner.step("reduce", evaluation.reduce, tallies)


def run_study(runner: Runner, source: str, options: StudyOptions) -> StudyReport:
    study = runner.step("list scenes", Study, source, options)
    surveys = runner.map("Surveying", survey_scenes, study.surveys(runner.workers))
    measured = runner.map("Quantizing", measure, runner.step("plan", study.plan, surveys, runner.workers))
    compared = runner.map("Comparing", compare, study.comparisons(measured, runner.workers))
    return runner.step("reduce", study.reduce, compared)
