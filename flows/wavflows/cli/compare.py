"""`wavdex compare`."""

import typer

from wavflows.cli import terminal
from wavflows.cli.options import (
    Json,
    Labels,
    Matcher,
    NoMonitor,
    Scheduler,
    Single,
    Source,
    Store,
    Tile,
    Workers,
    start_early,
)


def compare(
    context: typer.Context,
    source: Source,
    store: Store,
    tile: Tile = None,
    disparity: Matcher = None,
    labels: Labels = None,
    single: Single = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    no_monitor: NoMonitor = False,
    as_json: Json = False,
) -> None:
    """Score every published method for pairs or, on single images, for texture."""
    start_early(context, scheduler, no_monitor)
    from wavcore.viewer import summaries
    from wavflows import api

    indexed, scores = api.compare(
        source,
        store,
        tile=tile,
        disparity=disparity,
        labels=labels,
        single=single,
        scheduler=scheduler,
        workers=workers,
        monitor=not no_monitor,
    )
    terminal.note("\n".join(summaries.index_lines(indexed)))
    terminal.show_scores(scores, as_json)
    if indexed.failed:
        raise typer.Exit(terminal.SOME_SCENES_FAILED)
