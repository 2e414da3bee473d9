"""`wavdex disparity`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wavflows.cli import terminal
from wavflows.cli.options import Matcher, Overwrite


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
    from wavcore.pairs.disparity_map import write_disparity

    for note in write_disparity(left, right, out, matcher or "sgm", occlusions, overwrite):
        terminal.note(note)
