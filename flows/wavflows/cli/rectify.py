"""`wavdex rectify`."""

from pathlib import Path

from wavflows.cli import terminal
from wavflows.cli.options import Overwrite


def rectify(left: Path, right: Path, folder: Path, overwrite: Overwrite = False) -> None:
    """Warp a pair so that its rows correspond, into FOLDER/left.tif and right.tif."""
    from wavcore.pairs.rectified_pair import write_rectified

    for note in write_rectified(left, right, folder, overwrite):
        terminal.note(note)
