"""`wavdex evaluate`."""

from typing import Annotated

import typer
from typer import Option

from wavflows.cli import terminal
from wavflows.cli.options import (
    Json,
    Methods,
    NoMonitor,
    NoRerank,
    Overwrite,
    Picture,
    Report,
    Scheduler,
    Store,
    Workers,
    default_report,
    start_early,
)


def evaluate(
    context: typer.Context,
    store: Store,
    methods: Methods = None,
    leave_one_out: Annotated[bool, Option("--leave-one-out", help="A query is not its own hit.")] = False,
    neighbours: Annotated[int, Option(help="Nearest neighbours to store for each tile.")] = 20,
    queries: Annotated[
        int | None, Option(help="Tiles to draw as queries. [default: all, or 10,000 of over 100,000]")
    ] = None,
    matrix: Annotated[bool, Option("--matrix", help="Store the whole distance matrix too.")] = False,
    picture: Picture = None,
    html: Report = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    no_monitor: NoMonitor = False,
    no_rerank: NoRerank = False,
    as_json: Json = False,
) -> None:
    """Score retrieval, with every tile as a query."""
    start_early(context, scheduler, no_monitor)
    from wavcore import Archive
    from wavcore.outputs.targets import check_targets, replacing
    from wavcore.viewer import reports
    from wavflows import api

    check_targets([*filter(None, (picture, html))], Archive(store).inputs(), overwrite)
    html = html or default_report("wavdex-evaluation.html")
    report = api.evaluate(
        store,
        methods=methods or [],
        leave_one_out=leave_one_out,
        neighbours=neighbours,
        queries=queries,
        matrix=matrix,
        rerank=not no_rerank,
        scheduler=scheduler,
        workers=workers,
        monitor=not no_monitor,
    )
    if picture:
        from wavcore.viewer.charts import curves

        with replacing(picture) as draft:
            curves(report.methods).savefig(draft)
    archive = Archive(store)
    sections = reports.evaluation_sections(archive, report) + reports.picture_sections(archive, report)
    reports.write_html(html, f"Evaluation of {archive.store.path.name}", sections)
    terminal.note(f"The report is in {html}")
    terminal.show_scores(report, as_json)
