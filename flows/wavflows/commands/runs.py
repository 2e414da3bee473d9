"""The subcommands that run flows."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wavcore.locations import is_remote, path_of
from wavflows import terminal
from wavflows.commands.options import (
    Bands,
    Json,
    Labels,
    Levels,
    Matcher,
    Methods,
    NoBrowser,
    NoMonitor,
    NoRerank,
    Overwrite,
    Picture,
    Report,
    Scheduler,
    Single,
    Source,
    Store,
    Tile,
    Wavelet,
    WhiteLevel,
    Workers,
    default_report,
)

SOME_SCENES_FAILED = 3


def demo(
    context: typer.Context,
    folder: Annotated[Path, Argument(help="Where to work.")] = Path("wavdex-demo"),
    no_monitor: NoMonitor = False,
) -> None:
    """Index, search and evaluate a small built-in archive."""
    _head_start(context, None, no_monitor)
    from wavflows.demo import run_demo

    run_demo(folder, not no_monitor)


def index(
    context: typer.Context,
    source: Source,
    store: Store,
    methods: Methods = None,
    tile: Tile = None,
    stride: Annotated[int | None, Option(help="Step between tiles. [default: the tile]")] = None,
    wavelet: Wavelet = None,
    levels: Levels = None,
    quantizer: Annotated[
        str | None, Option(metavar="uq|mpq|dpq", help="Store quantized coefficients.")
    ] = None,
    rate: Annotated[float | None, Option(metavar="BPP", help="Their bits per pixel, for each view.")] = None,
    disparity: Matcher = None,
    white_level: WhiteLevel = None,
    resolution: Annotated[
        float | None,
        Option(metavar="METRES", help="Resample scenes to this; 0 not to. [default: their median]"),
    ] = None,
    dem: Annotated[Path | None, Option(metavar="FILE", help="Heights for placing scenes by RPCs.")] = None,
    bands: Bands = None,
    labels: Labels = None,
    single: Single = False,
    signatures_only: Annotated[
        bool, Option("--signatures-only", help="Keep no coefficients or disparity.")
    ] = False,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Try failed scenes again.")] = False,
    prune: Annotated[
        bool, Option("--prune", help="Remove stored scenes that the source no longer lists.")
    ] = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    no_monitor: NoMonitor = False,
) -> None:
    """Bring a store up to date with an archive.

    Settings left out are those of the store. Exits with 3 if some scenes failed and the rest were indexed.
    """
    _head_start(context, scheduler, no_monitor, has_work=not (is_remote(store) or path_of(store).exists()))
    from wavflows import api, summaries

    report = api.index(
        source,
        store,
        methods=methods or [],
        tile=tile,
        stride=stride,
        wavelet=wavelet,
        levels=levels,
        disparity=disparity,
        white_level=white_level,
        resolution=resolution,
        dem=dem,
        bands=bands,
        quantizer=quantizer,
        rate=rate,
        labels=labels,
        single=single,
        signatures_only=signatures_only or None,
        retry_failed=retry_failed,
        prune=prune,
        scheduler=scheduler,
        workers=workers,
        monitor=not no_monitor,
    )
    terminal.say("\n".join(summaries.index_lines(report)))
    if report.seconds and not no_monitor:
        terminal.note(f"`{terminal.command('ui')}` shows this run in the Prefect UI.")
    if report.failed:
        raise typer.Exit(SOME_SCENES_FAILED)


def remove(store: Store, ids: Annotated[list[str], Argument(metavar="ID...", help="Of scenes.")]) -> None:
    """Take scenes out of a store. Their files stay, so a source that lists them will add them again."""
    from wavflows import api, summaries

    api.remove(store, ids)
    terminal.say(f"Removed {summaries.count(len(set(ids)), 'scene')}.")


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
    _head_start(context, scheduler, no_monitor)
    from wavcore import Archive
    from wavcore.outputs import check_targets, replacing
    from wavflows import api, reports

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
    _head_start(context, scheduler, no_monitor)
    from wavflows import api, summaries

    settings = {"tile": tile, "disparity": disparity, "labels": labels, "single": single}
    indexed, scores = api.compare(
        source, store, scheduler=scheduler, workers=workers, monitor=not no_monitor, **settings
    )
    terminal.note("\n".join(summaries.index_lines(indexed)))
    terminal.show_scores(scores, as_json)
    if indexed.failed:
        raise typer.Exit(SOME_SCENES_FAILED)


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
    _head_start(context, scheduler, no_monitor)
    from wavcore.outputs import check_targets
    from wavflows import api, reports
    from wavflows.commands import arguments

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
        raise typer.Exit(SOME_SCENES_FAILED)


def ui(no_browser: NoBrowser = False) -> None:
    """Open the Prefect UI on past and current runs, until Ctrl-C."""
    from wavflows.ui import show_ui

    show_ui(open_browser=not no_browser)


def _head_start(
    context: typer.Context, scheduler: str | None, no_monitor: bool, has_work: bool = True
) -> None:
    from wavflows.head_start import head_start

    context.with_resource(head_start(scheduler, not no_monitor, has_work))
