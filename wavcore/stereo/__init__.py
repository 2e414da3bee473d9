"""From two views to disparity. The right view is the reference: right(x) ~ left(x + u(x)).

registration (ties, epipolar) -> parallax (a matcher on rectified views) -> relief of each tile
"""

from wavcore.stereo.compensation import compensate
from wavcore.stereo.epipolar import Geometry
from wavcore.stereo.matcher import GRID, MARGIN, MAX_DISPARITY, match
from wavcore.stereo.occlusions import Match
from wavcore.stereo.parallax import MATCHERS, measure
from wavcore.stereo.registration import register

__all__ = [
    "GRID",
    "MARGIN",
    "MATCHERS",
    "MAX_DISPARITY",
    "Geometry",
    "Match",
    "compensate",
    "match",
    "measure",
    "register",
]
