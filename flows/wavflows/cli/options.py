"""What several subcommands take."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from wavcore.errors import WavdexError


def writable(*suffixes: str) -> Callable[[Path | None], Path | None]:
    """Checked before the work, so that a slip does not cost a run."""

    def check(path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise WavdexError(f"The name {path} must end in {' or '.join(suffixes)}.")
        if path and not path.parent.is_dir():
            raise WavdexError(f"There is no folder {path.parent} to write {path.name} into.")
        if path and not all(os.access(each, os.W_OK) for each in (path, path.parent) if each.exists()):
            raise WavdexError(f"{path.absolute()} cannot be written. Name a file elsewhere.")
        return path

    return check


def default_report(name: str) -> Path:
    """One that the user did not name. Each run replaces it."""
    writable(".html")(path := Path(name))
    return path


def start_early(context: Context, scheduler: str | None, no_monitor: bool, has_work: bool = True) -> None:
    """Start the server and the workers' parent, before the command's own slow imports."""
    from wavflows.runtime.head_start import head_start

    context.with_resource(head_start(scheduler, not no_monitor, has_work))


Picture = Annotated[
    Path | None,
    Option(metavar="FILE.png", callback=writable(".png", ".jpg", ".svg", ".pdf"), help="Draw the result."),
]
Report = Annotated[
    Path | None,
    Option(
        "--report",
        metavar="FILE.html",
        callback=writable(".html"),
        help="Tables and charts. [default: wavdex-evaluation.html or wavdex-study.html]",
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that exist, unless they are inputs.")]
Store = Annotated[str, Argument(help="The folder or s3:// URL of the Zarr store.")]
Methods = Annotated[list[str] | None, Option("--method", metavar="NAME", help="May be given several times.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster, not a local one.")]
Workers = Annotated[int | None, Option(help="Local worker processes. [default: one per core]")]
NoMonitor = Annotated[bool, Option("--no-monitor", help="Run on Dask without Prefect.")]
NoRerank = Annotated[bool, Option("--no-rerank", help="Rank by the plain distance.")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the address.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Source = Annotated[
    str, Argument(help="A folder of images or a CSV or .xlsx that lists them, perhaps on s3://.")
]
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
WhiteLevel = Annotated[float | None, Option(help="The pixel value of white. [default: from the image]")]
