"""Which windows of two open views to read.

A small pair is read whole. For a large one, a guide says where to read the left view for each block.
"""

from collections.abc import Sequence

import numpy as np

from wavcore.kernels import Array
from wavcore.pairs.pair import Guide, Pair
from wavcore.planes import Box, Plane, fit_affine, mapped, mapped_ties, translation
from wavcore.rasters import tiling
from wavcore.rasters.cameras import Cameras, overlay
from wavcore.rasters.radiometry import BYTE_LEVEL
from wavcore.rasters.reader import Raster
from wavcore.stereo import GRID, MARGIN, MAX_DISPARITY, Geometry
from wavcore.stereo.epipolar import angle_of

AS_STORED = BYTE_LEVEL, BYTE_LEVEL
"""White levels for views that are only matched, which needs none."""
_LEAST_CONTEXT = 1024  # fewer pixels a side give few ties
_GUIDE_ERROR = 128
_NEAREST_TIES = 7


def is_small(views: Sequence[Raster]) -> bool:
    return max(views[0].box[2:]) <= tiling.BLOCK and max(views[1].box[2:]) <= 1.5 * tiling.BLOCK


def read_region(views: Sequence[Raster], levels: Sequence[float], region: Box, guide: Guide) -> Pair:
    """With enough context that the border of `region`, in the right view, does not show."""
    if is_small(views):
        return read_whole(views, levels)
    sideways, vertically = (max(MARGIN, (_LEAST_CONTEXT - side) // 2) for side in region[2:])
    return read_guided(views, levels, region.grown(sideways, vertically, GRID).inside(views[0].box), guide)


def read_whole(views: Sequence[Raster], levels: Sequence[float]) -> Pair:
    guess, cameras, vouched = _first_guess(views, views[0].box)
    return Pair(*_planes(views, levels, views[0].box, views[1].box), guess, cameras, vouched)


def read_same_ground(views: Sequence[Raster], levels: Sequence[float], window: Box) -> Pair:
    """A window of the right view, and its ground in the left, to search as if they were the whole views."""
    guess, cameras, vouched = _first_guess(views, window)
    in_left = Box.around(mapped(guess.affine, window.corners))
    return Pair(*_planes(views, levels, window, in_left), guess, cameras, vouched)


def read_guided(views: Sequence[Raster], levels: Sequence[float], window: Box, guide: Guide) -> Pair:
    """A window of the right view, and all of the left that it may match."""
    guess, cameras, _ = _first_guess(views, window)
    if guide.ties:
        ties = mapped_ties([np.linalg.inv(view.to_file) for view in views], np.array(guide.ties))
        guess = Geometry(_local_affine(ties, window), guess.angle if cameras else angle_of(guide.up))
    # Until the direction of the parallax is known, it may be any.
    reach = np.abs(guess.along) * MAX_DISPARITY if cameras or guess.follows_rows else [MAX_DISPARITY] * 2
    searched = window.grown(*(max(int(each), _GUIDE_ERROR) for each in reach))
    in_left = Box.around(mapped(guess.affine, searched.corners)).grown(0, 0, GRID)
    return Pair(*_planes(views, levels, window, in_left), guess, cameras, vouched=True, guide=guide)


def _planes(views: Sequence[Raster], levels: Sequence[float], right: Box, left: Box) -> tuple[Plane, Plane]:
    return views[0].plane(right, levels[0]), views[1].plane(left.inside(views[1].box), levels[1])


def _first_guess(views: Sequence[Raster], window: Box) -> tuple[Geometry, Cameras | None, bool]:
    """By RPCs, else by map projections, else as given; and whether either puts the views over each other."""
    right, left = views
    cameras = Cameras(right.camera, left.camera) if right.camera and left.camera else None
    guess = cameras.guess(window, left.box) if cameras else None
    cameras = cameras if guess else None
    if not guess and right.projection and left.projection:
        affine = overlay(right.projection, left.projection, window)
        guess = None if affine is None else Geometry(affine)
    if not guess:
        return Geometry(), None, False
    return guess, cameras, guess.footprint(left.box).inside(window).area > 0


def _local_affine(ties: Array, window: Box) -> Array:
    """The scene's, moved to suit the ties nearest to the window."""
    rights, lefts = ties[:, :2], ties[:, 2:]
    affine = fit_affine(rights, lefts)
    nearest = np.argsort(np.hypot(*(rights - window.centre).T))[:_NEAREST_TIES]
    return translation(*np.median((lefts - mapped(affine, rights))[nearest], axis=0)) @ affine
