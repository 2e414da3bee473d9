"""A user's own disparity, in the form that the matchers give theirs."""

import numpy as np

from wavcore.kernels import Array
from wavcore.planes import Box, Plane
from wavcore.stereo.epipolar import Geometry
from wavcore.stereo.occlusions import UNMATCHED, Match, fill_with_background, upward_sign
from wavcore.stereo.relief import STEPS

_MOST_DISAGREEMENT = 3


def adopt(given: Plane, on_left: bool, right: Box, left: Box, geometry: Geometry, lean: float = 0) -> Match:
    """`given` is x_left - x_right on either view of a pair whose `geometry` follows rows."""
    y, x = np.indices(given.pixels.shape, np.float32) + np.array(given.box[1::-1], np.float32)[:, None, None]
    matches, other = (x - given.pixels, right) if on_left else (x + given.pixels, left)
    # A value that leads out of the other view is of no use, and is often a mark for "unknown".
    known = (matches > other.x - 0.5) & (matches < other.x + other.width - 0.5)
    middle = np.rint(np.median(given.pixels[known])) if known.any() else geometry.affine[0, 2]
    steps = (
        np.rint((np.where(known, given.pixels, middle) - middle) * STEPS).clip(-32767, 32767).astype(np.int16)
    )
    sign = upward_sign(steps[::2, ::2], known[::2, ::2], lean)
    found = _scatter(sign * steps[known], (matches if on_left else x)[known], y[known], right)
    occluded = found == UNMATCHED
    found[~occluded] *= sign
    if on_left:  # a stretched surface leaves cracks, which hide nothing
        occluded &= np.roll(occluded, 1, axis=1) | np.roll(occluded, -1, axis=1)
    fill_with_background(found, sign, 0)
    return Match(found / np.float32(STEPS) + np.float32(middle - geometry.affine[0, 2]), occluded, sign)


def agrees(match: Match, right: Box, geometry: Geometry) -> bool:
    """Whether a disparity is, by and large, that of the pair's own ties."""
    x, y = (geometry.ties[:, :2] - right[:2]).astype(int).T
    gaps = np.abs(match.disparity[y, x] - geometry.disparities())
    return not match.occluded.all() and (not len(gaps) or np.median(gaps) < _MOST_DISAGREEMENT)


def _scatter(heights: Array, x: Array, y: Array, box: Box) -> Array:
    """Where several values land on one pixel, the highest hides the rest."""
    inside = box.holds(points := np.rint(np.column_stack([x, y])).astype(np.intp))
    columns, rows = (points[inside] - box[:2]).T
    found = np.full(box.area, UNMATCHED, np.int16)
    np.maximum.at(found, rows * box.width + columns, heights[inside])
    return found.reshape(box.height, box.width)
