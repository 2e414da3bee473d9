"""The subcommands for one pair, with no store."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wavflows import terminal
from wavflows.commands.options import (
    Matcher,
    Overwrite,
)


def disparity(
    left: Path,
    right: Path,
    out: Path,
    matcher: Matcher = None,
    occlusions: Annotated[
        Path | None, Option(metavar="FILE.tif", help="Write the occlusion mask too.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a rectified pair's disparity as a GeoTIFF.

    It holds x_left - x_right for each pixel of the left view, as float32.
    """
    from wavcore.pipeline.disparity_map import write_disparity

    for note in write_disparity(left, right, out, matcher or "sgm", occlusions, overwrite):
        terminal.note(note)


def rectify(left: Path, right: Path, folder: Path, overwrite: Overwrite = False) -> None:
    """Warp a pair so that its rows correspond, into FOLDER/left.tif and right.tif."""
    from wavcore.pipeline.rectified_pair import write_rectified

    for note in write_rectified(left, right, folder, overwrite):
        terminal.note(note)
