"""Disparity of rectified pairs. The right view is the reference: right(x) ~ left(x + u(x))."""

from wavcore.stereo.compensation import compensate
from wavcore.stereo.matcher import GRID, MARGIN, MAX_DISPARITY, match

MATCHERS = {"sgm": match}

__all__ = ["GRID", "MARGIN", "MATCHERS", "MAX_DISPARITY", "compensate", "match"]
