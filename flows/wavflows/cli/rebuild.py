"""`wavdex rebuild`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wavflows.cli import terminal
from wavflows.cli.options import Overwrite, Store


def rebuild(
    store: Store,
    scene: str,
    folder: Path,
    at: Annotated[str, Option(metavar="X,Y", help="A pixel of the tile.")] = "0,0",
    overwrite: Overwrite = False,
) -> None:
    """Write a tile's views and heights from the store alone, as float32 TIFFs in FOLDER."""
    from wavcore import Archive
    from wavcore.outputs.geotiffs import write_images
    from wavflows.cli import arguments

    archive = Archive(store)
    images = archive.rebuild(scene, *arguments.integers(at, "--at", "X,Y"))
    for path in write_images(images, folder, archive.inputs(), overwrite):
        terminal.say(str(path))
