"""The tasks of an index run, in their order."""

from prefect.logging import get_run_logger

from wavcore.indexing import batch, learning, segmenting, shrinking, survey
from wavcore.indexing.timing import Timed
from wavcore.metrics.learning import Metric
from wavcore.store.learned import Trained
from wavtasks.policy import Parcel, as_subtasks, unit_task


@unit_task("survey")
def survey_scenes(work: Parcel[survey.Survey]) -> survey.Survey:
    return survey.survey_scenes(work.unit)


@unit_task("batch")
def index_batch(work: Parcel[batch.Batch]) -> batch.Receipt:
    receipt = batch.index_batch(work.unit, as_subtasks(work.unit.name))
    timings = ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in receipt.seconds.items())
    get_run_logger().info("%d blocks: %s", len(work.unit.jobs), timings)
    return receipt


@unit_task("learn")
def learn(work: Parcel[learning.Lesson]) -> Timed[dict[str, Metric]]:
    return learning.learn(work.unit)


@unit_task("cluster")
def cluster(work: Parcel[learning.Clustering]) -> Timed[dict[str, Trained]]:
    return learning.cluster(work.unit)


@unit_task("publish")
def build_segment(work: Parcel[segmenting.Segmenting]) -> Timed[segmenting.Built]:
    return segmenting.build_segment(work.unit)


@unit_task("shrink")
def shrink(work: Parcel[shrinking.Shrinking]) -> Timed[dict[str, str]]:
    return shrinking.shrink(work.unit)
