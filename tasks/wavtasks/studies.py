"""The tasks of an evaluation, and of the compression study."""

from wavcore.metrics.scores import Scores, Tally
from wavcore.studies import compression, evaluation
from wavtasks.policy import Parcel, as_subtasks, unit_task


@unit_task("distances")
def score_block(work: Parcel[evaluation.DistanceBlock]) -> tuple[str, Tally]:
    return evaluation.score_block(work.unit)


@unit_task("quantize")
def measure(work: Parcel[compression.Measuring]) -> compression.Measuring:
    return compression.measure(work.unit, as_subtasks(work.unit.name))


@unit_task("distances")
def compare(work: Parcel[compression.Comparing]) -> dict[compression.Trial, Scores]:
    return compression.compare(work.unit)
