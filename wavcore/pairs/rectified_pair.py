"""A whole pair as two files whose rows correspond."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from wavcore.errors import WavdexError
from wavcore.outputs.geotiffs import geotiff
from wavcore.outputs.targets import check_targets, replacing
from wavcore.pairs.guides import aligned_blocks
from wavcore.pairs.pair import NO_OVERLAP
from wavcore.planes import Box, Plane, PointMap, mapped
from wavcore.rasters.bands import data_bands
from wavcore.rasters.cameras import unused_cameras
from wavcore.rasters.opening import open_views
from wavcore.rasters.reader import Raster
from wavcore.rasters.tiling import cover
from wavcore.stereo import Geometry
from wavcore.stereo.epipolar import fit_geometry, likeliest_angle

_MARGIN = 16


def write_rectified(left: Path, right: Path, folder: Path, overwrite: bool = False) -> list[str]:
    """Write left.tif and right.tif, of one size, over the ground that both show. Returns any notes."""
    targets = [folder / "right.tif", folder / "left.tif"]
    check_targets(targets, [left, right], overwrite)
    with open_views([right, left]) as views:
        geometry, notes = _whole_geometry(views)
        own = geometry.rectified_frame(views[0].box)
        reach = int(np.abs(geometry.disparities()).max(initial=0))
        frame = geometry.rectified_footprint(views[1].box).grown(reach, 0).inside(own)
        if not frame.area:
            raise WavdexError(NO_OVERLAP)
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(targets[0]) as right_draft, replacing(targets[1]) as left_draft:
            _write(views[0], frame, partial(mapped, geometry.turn), right_draft)
            _write(views[1], frame, geometry.rectified_to_left, left_draft)
        return [*unused_cameras(views), *notes]


def _whole_geometry(views: list[Raster]) -> tuple[Geometry, list[str]]:
    """One for the scene, from the ties of all its blocks, so that the files have no seams."""
    ties, best = [], None
    for block, pair in aligned_blocks(views):
        ties.append(pair.geometry.ties[block.holds(pair.geometry.ties[:, :2])])
        best = max(best or pair, pair, key=lambda each: len(each.geometry.ties))
    assert best
    geometry, pooled = best.geometry, np.concatenate(ties)
    if len(ties) > 1 and len(pooled):
        guess = best.cameras and best.cameras.guess(views[0].box, views[1].box)
        angle, sure = (guess.angle, True) if guess else likeliest_angle(pooled, geometry.angle)
        geometry = fit_geometry(pooled, angle if sure else geometry.angle)
    # A pair that is turned anyway may as well have the greater disparity on higher ground.
    if geometry.angle and best.measure().sign * geometry.along @ best.geometry.along < 0:
        geometry = geometry.reversed()
    return geometry, best.notes


def _write(view: Raster, frame: Box, source_of: PointMap, path: Path) -> None:
    """Every band in its own data type, with a mask over what lies outside the view."""
    count, dtype = len(sample := view.read(Box(0, 0, 1, 1))[0]), sample.dtype
    with geotiff(path, frame[2:], count, dtype=dtype) as target:
        if len(numbers := data_bands(view.dataset)) == count:  # which a palette's are not
            for name in ("descriptions", "colorinterp", "scales", "offsets"):
                setattr(target.dataset, name, [getattr(view.dataset, name)[number - 1] for number in numbers])
        for block in cover(frame):
            window = Box.around(source_of(block.corners)).grown(_MARGIN, _MARGIN).inside(view.box)
            warped = np.full((count, block.height, block.width), np.nan, np.float32)
            if window.area:
                bands, gaps = view.read(window)
                for out, band in zip(warped, bands.astype(np.float32), strict=True):
                    plane = Plane(window, band if gaps is None else np.where(gaps, np.nan, band))
                    out[:] = plane.resample(block, source_of, cv2.INTER_CUBIC)
            valid, values = ~np.isnan(warped[0]), np.nan_to_num(warped)
            if np.issubdtype(dtype, np.integer):
                values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            target.write(values, block._replace(x=block.x - frame.x, y=block.y - frame.y), valid)
