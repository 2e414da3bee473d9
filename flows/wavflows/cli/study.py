"""`wavdex study`."""

from typing import Annotated

import typer
from typer import Option

from wavflows.cli import terminal
from wavflows.cli.options import (
    Bands,
    Json,
    Labels,
    Levels,
    NoMonitor,
    Overwrite,
    Report,
    Scheduler,
    Single,
    Source,
    Tile,
    Wavelet,
    WhiteLevel,
    Workers,
    default_report,
    start_early,
)


def study(
    context: typer.Context,
    source: Source,
    rates: Annotated[str, Option(metavar="BPP,...", help="Bits per pixel.")] = "0.1,0.25,0.5,0.8,1,1.5",
    tile: Tile = None,
    wavelet: Wavelet = None,
    levels: Levels = None,
    white_level: WhiteLevel = None,
    bands: Bands = None,
    labels: Labels = None,
    single: Single = False,
    html: Report = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    no_monitor: NoMonitor = False,
    as_json: Json = False,
) -> None:
    """Score every compression scheme at every pair of query and archive rates."""
    start_early(context, scheduler, no_monitor)
    from wavcore.outputs.targets import check_targets
    from wavcore.viewer import reports
    from wavflows import api
    from wavflows.cli import arguments

    check_targets([html] if html else [], [source], overwrite)
    html = html or default_report("wavdex-study.html")
    found = api.study(
        source,
        rates=arguments.numbers(rates, "--rates"),
        tile=tile,
        wavelet=wavelet,
        levels=levels,
        white_level=white_level,
        bands=bands,
        labels=labels,
        single=single,
        scheduler=scheduler,
        workers=workers,
        monitor=not no_monitor,
    )
    reports.write_html(html, f"Compression study of {source}", reports.study_sections(found))
    terminal.note(f"The report is in {html}")
    terminal.show_study(found, as_json)
    if found.failed:
        raise typer.Exit(terminal.SOME_SCENES_FAILED)
