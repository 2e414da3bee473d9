"""The `wavdex` command. Each subcommand imports what it needs, so that none waits for the others'."""

import signal
import sys
from collections.abc import Callable
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

from wavcore.errors import WavdexError
from wavflows import terminal
from wavflows.signals import stop_signals

SOME_SCENES_FAILED = 3

app = typer.Typer(
    help="Search stereo image archives by texture and relief.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _writable(*suffixes: str) -> Callable[[Path | None], Path | None]:
    """Checked before the work, so that a slip does not cost a run."""

    def check(path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise WavdexError(f"The name {path} must end in {' or '.join(suffixes)}.")
        if path and not path.parent.is_dir():
            raise WavdexError(f"There is no folder {path.parent} to write {path.name} into.")
        return path

    return check


Picture = Annotated[
    Path | None,
    Option(metavar="FILE.png", callback=_writable(".png", ".jpg", ".svg", ".pdf"), help="Draw the result."),
]
Report = Annotated[
    Path, Option("--report", metavar="FILE.html", callback=_writable(".html"), help="Tables and charts.")
]
Store = Annotated[str, Argument(help="The folder or s3:// URL of the Zarr store.")]
Methods = Annotated[list[str] | None, Option("--method", metavar="NAME", help="May be given several times.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster, not a local one.")]
Workers = Annotated[int | None, Option(help="Local worker processes. [default: one per core]")]
NoMonitor = Annotated[bool, Option("--no-monitor", help="Run on Dask without Prefect.")]
NoRerank = Annotated[bool, Option("--no-rerank", help="Rank by the plain distance.")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the address.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Source = Annotated[str, Argument(help="A folder of images or a CSV that lists them, perhaps on s3://.")]
Tile = Annotated[int | None, Option(help="Side of a tile in pixels. [default: 256]")]
Labels = Annotated[str | None, Option(metavar="scene|folder|manifest", help="Classes to evaluate.")]
Matcher = Annotated[
    str | None,
    Option(
        "--disparity", metavar="NAME", help="sgm, block, block-sad, block-ssd or variational. [default: sgm]"
    ),
]
Wavelet = Annotated[str | None, Option(help="9/7, 5/3, 4/2, dct or a PyWavelets name. [default: 9/7]")]
Levels = Annotated[int | None, Option(help="Levels of the transform. [default: 3]")]
Bands = Annotated[str | None, Option(metavar="R,G,B", help="Three bands for colour, or one for grey.")]
Single = Annotated[bool, Option("--single", help="Take every image in a folder on its own.")]
WhiteLevel = Annotated[float | None, Option(help="The pixel value of white. [default: by data type]")]


@app.command()
def demo(
    folder: Annotated[Path, Argument(help="Where to work.")] = Path("wavdex-demo"),
    no_monitor: NoMonitor = False,
) -> None:
    """Index, search and evaluate a small built-in archive."""
    from wavflows.demo import run_demo

    run_demo(folder, not no_monitor)


@app.command()
def index(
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
    scheduler: Scheduler = None,
    workers: Workers = None,
    no_monitor: NoMonitor = False,
) -> None:
    """Bring a store up to date with an archive.

    Settings left out are those of the store. Exits with 3 if some scenes failed and the rest were indexed.
    """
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
        scheduler=scheduler,
        workers=workers,
        monitor=not no_monitor,
    )
    terminal.say("\n".join(summaries.index_lines(report)))
    if report.seconds and not no_monitor:
        terminal.note(f"`{terminal.command('ui')}` shows this run in the Prefect UI.")
    if report.failed:
        raise typer.Exit(SOME_SCENES_FAILED)


@app.command()
def query(
    store: Store,
    image: Annotated[Path | None, Argument(help="An image, or the left view of a pair.")] = None,
    right: Annotated[Path | None, Argument(help="The right view.")] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="[default: wavcov, or the store's best]")
    ] = None,
    k: Annotated[int, Option("-k", help="How many hits.")] = 20,
    window: Annotated[str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Use this part of it.")] = None,
    scene: Annotated[str | None, Option(metavar="ID", help="Search for a stored tile of this scene.")] = None,
    at: Annotated[str | None, Option(metavar="X,Y", help="A pixel of that tile. [default: 0,0]")] = None,
    like: Annotated[
        list[str] | None, Option(metavar="EXAMPLE", help="Another example: IMAGE, LEFT,RIGHT or SCENE@X,Y.")
    ] = None,
    unlike: Annotated[list[str] | None, Option(metavar="EXAMPLE", help="An unwanted one.")] = None,
    relief: Annotated[float | None, Option(metavar="SHARE", help="From 0, texture alone, to 1.")] = None,
    other_scenes: Annotated[bool, Option("--other-scenes", help="Leave out the query's own scene.")] = False,
    not_scenes: Annotated[
        list[str] | None, Option("--not-scene", metavar="ID", help="Leave this one out.")
    ] = None,
    in_scenes: Annotated[
        list[str] | None, Option("--in-scene", metavar="ID", help="Look only in these.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Or a range: date=2021..2022-06.")
    ] = None,
    bbox: Annotated[str | None, Option(metavar="WEST,SOUTH,EAST,NORTH", help="Look only here.")] = None,
    overlapping: Annotated[bool, Option("--overlapping", help="Keep hits that overlap better ones.")] = False,
    white_level: WhiteLevel = None,
    pixel_size: Annotated[
        float | None, Option(metavar="METRES", help="The query's resolution. [default: from the file]")
    ] = None,
    rate: Annotated[float | None, Option(metavar="BPP", help="Quantize the query to this first.")] = None,
    picture: Picture = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE.csv", callback=_writable(".csv"), help="Write the hits.")
    ] = None,
    geojson: Annotated[
        Path | None,
        Option(metavar="FILE", callback=_writable(".geojson", ".json"), help="Or their footprints."),
    ] = None,
    no_rerank: NoRerank = False,
    as_json: Json = False,
) -> None:
    """Find the tiles most like an image, a pair or a stored tile."""
    from wavcore import Archive, Query
    from wavcore.viewer import tables
    from wavflows import arguments

    wanted, unwanted = arguments.examples(
        image,
        right,
        window,
        scene,
        at,
        like,
        unlike,
        white_level=white_level,
        pixel_size=pixel_size,
        rate=rate,
    )
    files = [view for each in wanted + unwanted if isinstance(each, Query) for view in each.views]
    if picture and picture.resolve() in [Path(str(file)).resolve() for file in files]:
        raise WavdexError(f"{picture} is the query. Choose another name for the picture.")
    archive = Archive(store)
    if (
        csv
        and csv.exists()
        and any(csv.resolve() == Path(scene.source).resolve() for scene in archive.snapshot.scenes)
    ):
        raise WavdexError(f"{csv} is the archive's manifest. Choose another name for the hits.")
    results = archive.search(
        wanted,
        unwanted,
        method=method,
        k=k,
        relief=relief,
        other_scenes=other_scenes,
        not_scenes=not_scenes or [],
        in_scenes=in_scenes or [],
        where=where or [],
        bbox=None if bbox is None else arguments.numbers(bbox, "--bbox"),
        overlapping=overlapping,
        rerank=not no_rerank,
    )
    if picture:
        from wavcore.viewer.pictures import save_contact_sheet

        save_contact_sheet(archive, results, picture)
    if csv:
        csv.write_text(tables.as_csv(results.hits), "utf-8-sig", newline="")
    if geojson:
        geojson.write_text(tables.as_geojson(results.hits), "utf-8")
    terminal.show_hits(results, as_json)  # last, since a pipe into `head` may end the command here


@app.command()
def evaluate(
    store: Store,
    methods: Methods = None,
    leave_one_out: Annotated[bool, Option("--leave-one-out", help="A query is not its own hit.")] = False,
    neighbours: Annotated[int, Option(help="Nearest neighbours to store for each tile.")] = 20,
    queries: Annotated[
        int | None, Option(help="Tiles to draw as queries. [default: all, or 10,000 of over 100,000]")
    ] = None,
    matrix: Annotated[bool, Option("--matrix", help="Store the whole distance matrix too.")] = False,
    picture: Picture = None,
    html: Report = Path("wavdex-evaluation.html"),
    scheduler: Scheduler = None,
    workers: Workers = None,
    no_monitor: NoMonitor = False,
    no_rerank: NoRerank = False,
    as_json: Json = False,
) -> None:
    """Score retrieval, with every tile as a query."""
    from wavcore import Archive
    from wavflows import api, reports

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

        curves(report.methods).savefig(picture)
    archive = Archive(store)
    sections = reports.evaluation_sections(archive, report) + reports.picture_sections(archive, report)
    reports.write_html(html, f"Evaluation of {archive.store.path.name}", sections)
    terminal.note(f"The report is in {html}")
    terminal.show_scores(report, as_json)


@app.command()
def compare(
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
    from wavflows import api, summaries

    settings = {"tile": tile, "disparity": disparity, "labels": labels, "single": single}
    indexed, scores = api.compare(
        source, store, scheduler=scheduler, workers=workers, monitor=not no_monitor, **settings
    )
    terminal.note("\n".join(summaries.index_lines(indexed)))
    terminal.show_scores(scores, as_json)
    if indexed.failed:
        raise typer.Exit(SOME_SCENES_FAILED)


@app.command()
def study(
    source: Source,
    rates: Annotated[str, Option(metavar="BPP,...", help="Bits per pixel.")] = "0.1,0.25,0.5,0.8,1,1.5",
    tile: Tile = None,
    wavelet: Wavelet = None,
    levels: Levels = None,
    white_level: WhiteLevel = None,
    bands: Bands = None,
    labels: Labels = None,
    single: Single = False,
    html: Report = Path("wavdex-study.html"),
    scheduler: Scheduler = None,
    workers: Workers = None,
    no_monitor: NoMonitor = False,
    as_json: Json = False,
) -> None:
    """Score every compression scheme at every pair of query and archive rates."""
    from wavflows import api, arguments, reports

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


@app.command()
def rebuild(
    store: Store,
    scene: str,
    folder: Path,
    at: Annotated[str, Option(metavar="X,Y", help="A pixel of the tile.")] = "0,0",
) -> None:
    """Write a tile's views and heights from the store alone, as float32 TIFFs in FOLDER."""
    from wavcore import Archive
    from wavcore.pipeline.exports import write_images
    from wavflows import arguments

    for path in write_images(Archive(store).rebuild(scene, *arguments.integers(at, "--at", "X,Y")), folder):
        terminal.say(str(path))


@app.command()
def goodness(store: Store, methods: Methods = None, as_json: Json = False) -> None:
    """Measure how well each model fits the archive (Kolmogorov-Smirnov)."""
    from wavcore import Archive

    (terminal.show_json if as_json else terminal.show_goodness)(Archive(store).goodness_of_fit(methods or []))


@app.command()
def info(store: Store, as_json: Json = False) -> None:
    """Describe a store, and list the scenes that failed."""
    from wavcore import Archive

    (terminal.show_json if as_json else terminal.show_info)(Archive(store).info())


@app.command()
def verify(store: Store) -> None:
    """Read every chunk of a store. Exits with 1 if any is missing or damaged."""
    from wavcore.pipeline import upkeep
    from wavcore.store import root

    faults = upkeep.verify(root.Store(store))
    terminal.say("\n".join(faults) or "The store is sound.")
    if faults:
        raise typer.Exit(1)


@app.command()
def disparity(
    left: Path,
    right: Path,
    out: Path,
    matcher: Matcher = None,
    occlusions: Annotated[
        Path | None, Option(metavar="FILE.tif", help="Write the occlusion mask too.")
    ] = None,
) -> None:
    """Write a rectified pair's disparity as a GeoTIFF.

    It holds x_left - x_right for each pixel of the left view, as float32.
    """
    from wavcore.pipeline.disparity_map import write_disparity

    for note in write_disparity(left, right, out, matcher or "sgm", occlusions):
        terminal.note(note)


@app.command()
def rectify(left: Path, right: Path, folder: Path) -> None:
    """Warp a pair so that its rows correspond, into FOLDER/left.tif and right.tif."""
    from wavcore.pipeline.rectified_pair import write_rectified

    for note in write_rectified(left, right, folder):
        terminal.note(note)


@app.command()
def export(
    store: Store,
    out: Annotated[Path, Argument(metavar="FILE.parquet", callback=_writable(".parquet"))],
    methods: Methods = None,
) -> None:
    """Write the tile table and the signatures as Parquet."""
    from wavcore import Archive
    from wavcore.methods import method_named
    from wavcore.viewer.tables import write_parquet

    snapshot = Archive(store).snapshot
    write_parquet(
        snapshot, [*map(method_named, methods or [])] or [*filter(snapshot.holds, snapshot.methods)], out
    )


@app.command()
def serve(
    store: Store,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8417,
    host: Annotated[str, Option(help="Anyone who can reach it can see the archive.")] = "127.0.0.1",
    no_browser: NoBrowser = False,
) -> None:
    """Open a search page on this machine, until Ctrl-C."""
    from wavflows.page import show_page

    show_page(store, host, port, open_browser=not no_browser)


@app.command()
def ui(no_browser: NoBrowser = False) -> None:
    """Open the Prefect UI on past and current runs, until Ctrl-C."""
    from wavflows.ui import show_ui

    show_ui(open_browser=not no_browser)


def main() -> None:
    # Stopping as on Ctrl-C takes the workers and the server down too.
    for stop in stop_signals():
        signal.signal(stop, signal.default_int_handler)
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        app()
    except (WavdexError, OSError) as error:
        terminal.note(f"Error: {error}")
        sys.exit(1)
    except Exception as error:
        if not type(error).__module__.startswith("botocore"):  # which is slow to import
            raise
        terminal.note(f"Error: S3 cannot be used: {error}. Check AWS_ENDPOINT_URL and the keys.")
        sys.exit(1)
