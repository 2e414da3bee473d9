"""Disparity on the right view's own pixels, however the views lie.

Only the matcher sees rectified views. Its result is turned back, so the right view is never
resampled, and textures keep the orientation that they have in their files.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from wavcore.kernels import Array
from wavcore.planes import Box, Plane, mapped
from wavcore.stereo import block, matcher, variational
from wavcore.stereo.epipolar import Geometry
from wavcore.stereo.occlusions import UNMATCHED, Match, fill_with_background, upward_sign

MATCHERS: dict[str, Callable[..., Match]] = {
    "sgm": matcher.match,
    "block": block.match,
    "block-sad": partial(block.match, cost=block.SAD),
    "block-ssd": partial(block.match, cost=block.SSD),
    "variational": variational.match,
}

_NARROWEST = 8
_WIDE_PARALLAX = 0.04  # of the view's width; satellites see less
_STEPS = 32


def measure(right: Plane, left: Plane, geometry: Geometry, name: str = "sgm", sign: int = 0) -> Match:
    """Disparity along `geometry.along` for each pixel of `right`. A `sign` of 0 is judged from the views."""
    turn, shape = geometry.turn, right.pixels.shape
    frame = Box.around(mapped(turn.T, right.box.corners))
    reach = int(min(2 * np.abs(geometry.disparities()).max(initial=0) + 256, matcher.MAX_DISPARITY))
    columns = geometry.rectified_footprint(left.box)._replace(y=frame.y, height=frame.height)
    reach += (frame.x - reach - columns.x) % matcher.GRID  # so that blocks share the left view's pyramid
    wide = frame.grown(reach, 0).inside(columns)
    if wide.width < _NARROWEST:
        return Match(np.zeros(shape, np.float32), np.ones(shape, bool), sign or 1)

    rights = right.resample(frame, partial(mapped, turn)) if geometry.angle else right.pixels
    lefts = left.resample(wide, geometry.rectified_to_left)
    sign = sign or frame_camera_sign(geometry, right.box)
    found = MATCHERS[name](rights, lefts, frame.x - wide.x, sign)
    if not geometry.angle:
        return found
    disparity, occluded = (
        Plane(frame, values).resample(right.box, partial(mapped, turn.T))
        for values in (found.disparity, found.occluded.astype(np.float32))
    )
    return Match(disparity, occluded > 0.5, found.sign)


def frame_camera_sign(geometry: Geometry, right: Box) -> int:
    """Parallel cameras see everything on one side of zero disparity, and nearer things further from it."""
    if not geometry.follows_rows or not len(geometry.ties):
        return 0
    low, high = np.percentile(geometry.ties[:, 2] - geometry.ties[:, 0], [2, 98])
    if low * high < 0 or high - low < _WIDE_PARALLAX * right.width:
        return 0
    return 1 if high > 0 else -1


def adopt(given: Plane, right: Box, on_left: bool, geometry: Geometry, sign: int = 0) -> Match:
    """A user's x_left - x_right of either view, as `measure` would give it for a pair that follows rows."""
    known = np.isfinite(given.pixels)
    middle = float(np.rint(np.median(given.pixels[known]))) if known.any() else 0.0
    steps = (
        np.rint((np.where(known, given.pixels, middle) - middle) * _STEPS)
        .clip(-32767, 32767)
        .astype(np.int16)
    )
    sign = sign or frame_camera_sign(geometry, right) or upward_sign(steps[::2, ::2], known[::2, ::2])
    y, x = np.nonzero(known)
    found = _scatter(
        sign * steps[y, x], x + given.box.x - on_left * given.pixels[y, x], y + given.box.y, right, sign
    )
    occluded = found == UNMATCHED
    if on_left:  # a stretched surface leaves cracks, which hide nothing
        occluded = occluded & (np.roll(occluded, 1, axis=1) | np.roll(occluded, -1, axis=1))
    fill_with_background(found, sign, 0)
    return Match(found / np.float32(_STEPS) + np.float32(middle - geometry.affine[0, 2]), occluded, sign)


def _scatter(heights: Array, x: Array, y: Array, box: Box, sign: int) -> Array:
    """Where several values land on one pixel, the highest hides the rest."""
    inside = box.holds(np.column_stack([x := np.rint(x), y]))
    found = np.full(box.area, UNMATCHED, np.int16)
    np.maximum.at(found, ((y - box.y) * box.width + x - box.x)[inside].astype(np.intp), heights[inside])
    return np.where(found == UNMATCHED, found, sign * found).reshape(box.height, box.width)
