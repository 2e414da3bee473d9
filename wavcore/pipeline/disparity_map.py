"""The disparity of a whole pair as a file, in the usual convention: on the left view."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from rasterio.windows import Window

from wavcore.errors import WavdexError
from wavcore.pipeline.patch import Plane, measure_disparity, stereo_windows
from wavcore.rasters.radiometry import white_level
from wavcore.rasters.reader import Raster, open_views
from wavcore.rasters.tiling import BLOCK, Box
from wavcore.settings import Settings


def write_disparity(left: Path, right: Path, out: Path, matcher: str = "sgm") -> None:
    """Write x_left - x_right for each left pixel as a float32 GeoTIFF, NaN where it has no data."""
    matcher = Settings(disparity=matcher).disparity
    if out.resolve() in (left.resolve(), right.resolve()):
        raise WavdexError(f"{out} is one of the views. Choose another name for the disparity.")
    if not out.parent.is_dir():
        raise WavdexError(f"There is no folder {out.parent} to write into.")
    with open_views([left, right]) as views, TemporaryDirectory(dir=out.parent) as folder:
        _, _, width, height = scene = views[0].box
        if min(width, height) < Settings().min_side:
            raise WavdexError(f"The views need at least {Settings().min_side} pixels each way.")
        levels = [white_level(view.dtype, None, {}) or view.own_level() for view in views]
        draft = Path(folder) / "disparity.tif"
        profile = {"dtype": "float32", "nodata": np.nan, "tiled": True, **views[0].georeference}
        with rasterio.open(draft, "w", "GTiff", width, height, 1, **profile) as target:
            for y in range(0, height, BLOCK):
                for x in range(0, width, BLOCK):
                    # Mirrored, the left view plays the part of the right one.
                    block = Box(x, y, min(BLOCK, width - x), min(BLOCK, height - y))
                    own, other = map(_read_mirrored, views, stereo_windows(block, scene), levels)
                    disparity = measure_disparity(own, other, matcher).cut(block)
                    disparity[np.isnan(own.cut(block))] = np.nan
                    target.write(disparity[:, ::-1], 1, window=Window(*_mirrored(block, scene)))
        draft.replace(out)


def _mirrored(box: Box, scene: Box) -> Box:
    return box._replace(x=scene.width - box.x - box.width)


def _read_mirrored(view: Raster, box: Box, level: float) -> Plane:
    return Plane(box, view.grey(_mirrored(box, view.box), level)[:, ::-1].copy())
