"""Each unit of work as a Prefect task, with its retries and the name that the UI shows."""

from wavtasks.indexing import build_segment, cluster, index_batch, learn, shrink, survey_scenes
from wavtasks.studies import compare, measure, score_block

TASKS = {
    each.fn.__name__: each
    for each in (
        survey_scenes,
        index_batch,
        learn,
        cluster,
        build_segment,
        shrink,
        score_block,
        measure,
        compare,
    )
}
"""By the name of the function in `wavcore` that each calls."""
