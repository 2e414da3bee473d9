"""`wavdex index`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from wavcore.locations import is_remote, path_of
from wavflows.cli import terminal
from wavflows.cli.options import (
    Bands,
    Labels,
    Levels,
    Matcher,
    Methods,
    NoMonitor,
    Scheduler,
    Single,
    Source,
    Store,
    Tile,
    Wavelet,
    WhiteLevel,
    Workers,
    start_early,
)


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
    relearn: Annotated[
        bool, Option("--relearn", help="Learn the metric again, from the whole archive.")
    ] = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    no_monitor: NoMonitor = False,
) -> None:
    """Bring a store up to date with an archive.

    Settings left out are those of the store. Exits with 3 if some scenes failed and the rest were indexed.
    """
    start_early(context, scheduler, no_monitor, has_work=not (is_remote(store) or path_of(store).exists()))
    from wavcore.viewer import summaries
    from wavflows import api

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
        relearn=relearn,
        scheduler=scheduler,
        workers=workers,
        monitor=not no_monitor,
    )
    terminal.say("\n".join(summaries.index_lines(report)))
    if report.seconds and not no_monitor:
        terminal.note(f"`{terminal.command('ui')}` shows this run in the Prefect UI.")
    if report.failed:
        raise typer.Exit(terminal.SOME_SCENES_FAILED)
