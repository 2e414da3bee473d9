"""Disparity on the right view's own pixels, however the views lie.

Only the matcher sees rectified views. Its result is turned back, so the right view is never
resampled, and textures keep the orientation that they have in their files.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.planes import Box, Plane, mapped
from wavcore.stereo import block, matcher, variational
from wavcore.stereo.epipolar import Geometry
from wavcore.stereo.occlusions import Match

MATCHERS: dict[str, Callable[..., Match]] = {
    "sgm": matcher.match,
    "block": block.match,
    "block-sad": partial(block.match, cost=block.SAD),
    "block-ssd": partial(block.match, cost=block.SSD),
    "variational": variational.match,
}

_NARROWEST = 8
_WIDE_PARALLAX = 0.03  # of the view's width; satellites see less
_MOST_RISE = 4
_STRAY_TIES = 0.05
_FRAME_LEAN = 0.3


def measure(right: Plane, left: Plane, geometry: Geometry, name: str = "sgm", lean: float = 0) -> Match:
    """Disparity along `geometry.along` for each pixel of `right`. `lean` is as for `match`."""
    if np.count_nonzero(np.abs(geometry.disparities()) > matcher.MAX_DISPARITY) > _STRAY_TIES * len(
        geometry.ties
    ):
        raise SceneError(
            f"Its disparity varies by more than the limit of {matcher.MAX_DISPARITY} pixels either way. "
            "Give smaller views, or a coarser --resolution."
        )
    turn = geometry.turn
    frame = geometry.rectified_frame(right.box)
    reach = int(min(2 * np.abs(geometry.disparities()).max(initial=0) + 256, matcher.MAX_DISPARITY))
    columns = geometry.rectified_footprint(left.box)._replace(y=frame.y, height=frame.height)
    reach += (frame.x - reach - columns.x) % matcher.GRID  # so that blocks share the left view's pyramid
    wide = frame.grown(reach, 0).inside(columns)
    if wide.width < _NARROWEST:
        return unmatched(right.box)

    rights = right.resample(frame, partial(mapped, turn)) if geometry.angle else right.pixels
    lefts = left.resample(wide, geometry.rectified_to_left)
    found = MATCHERS[name](rights, lefts, frame.x - wide.x, lean)
    if not geometry.angle:
        return found
    disparity, occluded = (
        Plane(frame, values).resample(right.box, partial(mapped, turn.T))
        for values in (found.disparity, found.occluded.astype(np.float32))
    )
    return Match(disparity, occluded > 0.5, found.sign)


def unmatched(right: Box) -> Match:
    """Flat ground, for views that show nothing of their relief."""
    return Match(
        np.zeros((right.height, right.width), np.float32), np.ones((right.height, right.width), bool), 1
    )


def frame_camera_lean(ties: Array, right: Box, left: Box) -> float:
    """Parallel cameras see everything on one side of zero disparity, and nearer things further from it.

    A shifted view looks the same, so this is no more than a hint.
    """
    if right != left or not len(ties):
        return 0
    flow = ties[:, 2:] - ties[:, :2]
    (low, high), rise = np.percentile(flow[:, 0], [2, 98]), np.median(np.abs(flow[:, 1]))
    if low * high < 0 or high - low < _WIDE_PARALLAX * right.width or rise > _MOST_RISE:
        return 0
    return float(np.copysign(_FRAME_LEAN, high))
