"""What the commands that write images share: a pair read block by block, and files written whole."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import rasterio

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.pipeline.guides import find_guide
from wavcore.pipeline.pairing import Pair
from wavcore.planes import Box
from wavcore.rasters.reader import Raster
from wavcore.rasters.tiling import cover
from wavcore.settings import Settings


def aligned_blocks(views: Sequence[Raster]) -> Iterator[tuple[Box, Pair]]:
    """Blocks that cover the first view, each with its geometry found."""
    if min(side for view in views for side in view.box[2:]) < Settings().min_side:
        raise WavdexError(f"The views need at least {Settings().min_side} pixels each way.")
    levels = [view.full_scale() for view in views]
    guide = find_guide(views)
    for block in cover(views[0].box):
        pair = Pair.read(views, levels, block, guide)
        pair.require_overlap()
        yield block, pair


def check_targets(targets: Sequence[Path], sources: Sequence[Path]) -> None:
    taken = [source.resolve() for source in sources]
    for target in targets:
        if target.resolve() in taken:
            raise WavdexError(f"{target} is one of the views, or is named twice. Choose another name.")
        if target.is_dir():
            raise WavdexError(f"{target} is a folder. Name a file to write.")
        taken.append(target.resolve())


@contextmanager
def geotiff(path: Path, size: Sequence[int], count: int, **profile: Any) -> Iterator[Any]:
    """Open for writing. It takes its name only when it is complete."""
    if not path.parent.is_dir():
        raise WavdexError(f"There is no folder {path.parent} to write into.")
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / "draft.tif"
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK="YES"),
            rasterio.open(draft, "w", "GTiff", *size, count, tiled=True, **profile) as file,
        ):
            yield file
        draft.replace(path)


def write_images(images: Mapping[str, Array], folder: Path) -> list[Path]:
    """As NAME.tif. These names are common, so files that are there already are refused."""
    paths = [folder / f"{name}.tif" for name in images]
    if taken := [path for path in paths if path.exists()]:
        raise WavdexError(f"{taken[0]} exists already. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, image in zip(paths, images.values(), strict=True):
        bands = np.moveaxis(np.atleast_3d(image), 2, 0)
        with geotiff(path, bands.shape[:0:-1], len(bands), dtype="float32") as file:
            file.write(bands)
    return paths
