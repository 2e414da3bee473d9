"""The disparity of a whole pair as a file, in the usual convention: on the left view."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.outputs.geotiffs import geotiff
from wavcore.outputs.targets import check_targets, replacing
from wavcore.pairs.guides import aligned_blocks
from wavcore.planes import Box
from wavcore.rasters.opening import open_views
from wavcore.settings import Settings
from wavcore.stereo import Geometry

_LEAST_ALONG_ROWS = 0.9


def write_disparity(
    left: Path,
    right: Path,
    out: Path,
    matcher: str = "sgm",
    occlusions: Path | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Write x_left - x_right for each left pixel as a float32 GeoTIFF, NaN where it has no data.

    `occlusions` gets 1 where the value was not matched but filled in, and 0 elsewhere. Returns any notes.
    """
    matcher, targets = Settings(disparity=matcher).disparity, [out, *filter(None, [occlusions])]
    check_targets(targets, [left, right], overwrite)
    with ExitStack() as stack:
        drafts = [stack.enter_context(replacing(each)) for each in targets]
        # The left view takes the part of the reference, which the library calls right.
        views = stack.enter_context(open_views([left, right]))
        size, place = views[0].box[2:], views[0].profile
        target = stack.enter_context(geotiff(drafts[0], size, 1, dtype="float32", nodata=np.nan, **place))
        mask = (
            stack.enter_context(geotiff(drafts[1], size, 1, dtype="uint8", **place)) if occlusions else None
        )
        notes: set[str] = set()
        for block, pair in aligned_blocks(views):
            if (
                min(pair.geometry.along[0], pair.geometry.affine[0] @ pair.geometry.turn[:, 0])
                < _LEAST_ALONG_ROWS
            ):
                raise WavdexError(
                    "The parallax does not follow the rows. Run `wavdex rectify` on the pair first."
                )
            found = pair.measure(matcher)
            notes.update(pair.notes)
            within = block.slices(pair.right.box)
            disparity = _along_rows(found.disparity[within], block, pair.geometry)
            disparity[np.isnan(pair.right.cut(block))] = np.nan
            target.write(disparity[None], block)
            if mask:
                mask.write(found.occluded[within][None], block)
    return sorted(notes)


def _along_rows(u: Array, block: Box, geometry: Geometry) -> Array:
    """A pixel's own x less that of its match."""
    per_x, per_y, constant = (np.eye(3) - geometry.affine)[0]
    y, x = np.ogrid[block.y : block.y + block.height, block.x : block.x + block.width]
    per_u = np.float32(geometry.affine[0, :2] @ geometry.along)
    return (per_x * x + constant).astype(np.float32) + (per_y * y).astype(np.float32) - per_u * u
