"""Dense disparity, coarse to fine, with no range or sign given.

At the top of a pyramid one band of disparities spans most of the image. Each finer level centres
its bands on the level above, so the result at a pixel depends only on the scene around it.
Satellite views of different dates agree best at half size, so that level says which disparities are
credible and gives their fractions. The full size places the edges, from every other row.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np

from wavcore.gaps import filled
from wavcore.kernels import Array, kernel
from wavcore.stereo.lanes import LANES
from wavcore.stereo.occlusions import UNMATCHED, Match, fill_with_background, upward_sign
from wavcore.stereo.pyramid import double, halve
from wavcore.stereo.sgm import semi_global
from wavcore.stereo.subpixel import refine

MAX_DISPARITY = 512
MARGIN = 96
"""Context needed round a region for its border not to show."""
GRID = 32
"""Windows of one scene that start at multiples of this share their pyramids."""

_TOP_LEVEL = 5  # where half a band is MAX_DISPARITY
_TOP_WIDTH = 40
_SPECKLE = 60  # islands of fewer pixels are taken for mismatches
_COMPANY = (31, 31)
_BAND_REACH = 17
_CREDIBLE_REACH = 3


class Views(NamedTuple):
    """Rectified views with their gaps filled, and where those were."""

    right: Array
    left: Array
    right_gaps: Array
    left_gaps: Array

    @classmethod
    def of(cls, right: Array, left: Array) -> Self:
        right, left = np.asarray(right, np.float32), np.asarray(left, np.float32)
        right_gaps, left_gaps = np.isnan(right), np.isnan(left)
        return cls(filled(right, right_gaps), filled(left, left_gaps), right_gaps, left_gaps)

    def halved(self) -> Views:
        return Views(*map(halve, self[:2]), *(gaps[::2, ::2].copy() for gaps in self[2:]))

    def semi_global(self, lows: Array, step: int = 1) -> Array:
        disparity = semi_global(self.right, self.left, lows, self.left_gaps, step)
        disparity[self.right_gaps[::step]] = UNMATCHED
        return disparity


def match(right: Array, left: Array, origin: int = 0, lean: float = 0) -> Match:
    """The disparity u of each right pixel, such that right(x) ~ left(origin + x + u).

    The views share their rows and may hold NaN; `origin` lets the left one be wider. `lean` is what is
    known of the sign of `Match`: 1 or -1 if it is certain, and 0 to judge it from the relief alone.
    """
    views = Views.of(right, left)
    halves = views.halved()
    coarse, matched = match_halved(halves, origin)
    sign = upward_sign(coarse, matched, lean)
    whole = views.semi_global(_finer_bands(coarse, right[::2].shape), step=2)
    occluded = np.empty(whole.shape, np.bool_)
    _reject(whole, *_local_range(coarse, _CREDIBLE_REACH), occluded)
    fill_with_background(whole, sign, origin)
    fractional = 2 * refine(halves.right, halves.left, coarse.astype(np.float32))
    smooth = double(fractional, right.shape, cv2.INTER_LINEAR)
    _merge(cv2.medianBlur(whole, 5), np.ascontiguousarray(views.right), origin, smooth)
    return Match(smooth, occluded.repeat(2, axis=0)[: len(right)] | views.right_gaps, sign)


def match_halved(halves: Views, origin: int) -> tuple[Array, Array]:
    """For each pixel of views at half size, the whole columns from it to its match, and if it has one."""
    levels = [halves]
    while (
        len(levels) < _TOP_LEVEL
        and levels[-1].left.shape[1] > _TOP_WIDTH
        and min(levels[-1].right.shape) >= 16
    ):
        levels.append(levels[-1].halved())
    lows = np.full(levels[-1].right.shape, (origin >> len(levels)) - LANES // 2, np.int16)
    while levels:
        middle = origin >> len(levels)
        found = levels.pop().semi_global(lows)
        cv2.filterSpeckles(found, UNMATCHED, min(_SPECKLE, found.size // 100), 1)
        # Lone patches in cloud or water are chance, and filling would spread them.
        matched = found != UNMATCHED
        matched &= cv2.blur(matched.view(np.uint8) * np.uint8(255), _COMPANY) > 64
        found[~matched] = UNMATCHED
        fill_with_background(found, 0, middle)
        disparity = cv2.medianBlur(found, 3)
        if levels:
            lows = _finer_bands(disparity, levels[-1].right.shape)
    return disparity, matched


def _local_range(disparity: Array, reach: int) -> tuple[Array, Array]:
    square = np.ones((reach, reach), np.uint8)
    return cv2.erode(disparity, square), cv2.dilate(disparity, square)


def _finer_bands(disparity: Array, shape: tuple[int, ...]) -> Array:
    """The lowest disparity to try at the next level: round the neighbours' range, never far from our own."""
    own, middle = 2 * disparity, np.add(*_local_range(disparity, _BAND_REACH))
    # Bands that move in steps of four mostly line up with their neighbours', which is faster.
    lows = np.minimum(np.maximum((middle + 2) & ~3, own - 11), own + 12) - LANES // 2
    return double(lows, shape, cv2.INTER_NEAREST)


@kernel
def _reject(disparity: Array, lowest: Array, highest: Array, occluded: Array) -> None:
    """Unmatch what the half size rules out, and the pixels beside any unmatched: they straddle an edge."""
    width = disparity.shape[1]
    low, high = np.empty(width + 1, np.int16), np.empty(width + 1, np.int16)
    doubtful = np.zeros(width + 2, np.bool_)
    for y in range(len(disparity)):
        row, hidden, own, least, most = disparity[y], occluded[y], doubtful[1:], lowest[y], highest[y]
        for x in range(len(least)):
            low[2 * x] = low[2 * x + 1] = 2 * least[x] - 1
        for x in range(len(most)):
            high[2 * x] = high[2 * x + 1] = 2 * most[x] + 1
        for x in range(width):
            own[x] = hidden[x] = (row[x] < low[x]) | (row[x] > high[x])
        for x in range(width):
            # Blending by a mask vectorises; a conditional store of 16 bits does not.
            row[x] += np.int16(doubtful[x] | doubtful[x + 1] | doubtful[x + 2]) * np.int16(UNMATCHED - row[x])


@kernel
def _merge(whole: Array, right: Array, origin: int, smooth: Array) -> None:
    """Keep `smooth` where `whole` bears it out, and move over to `whole` as they part.

    That has the even rows. A pixel between two of them goes by the one that it looks more like.
    """
    f32 = np.float32
    for y in range(len(smooth)):
        upper, lower = y // 2, min((y + 1) // 2, len(whole) - 1)
        row, above, below, target = right[y], right[2 * upper], right[2 * lower], smooth[y]
        steps_above, steps_below = whole[upper], whole[lower]
        for x in range(len(target)):
            either, other = f32(steps_above[x]), f32(steps_below[x])
            steps = either if abs(row[x] - above[x]) <= abs(row[x] - below[x]) else other
            gap = target[x] - steps
            kept = max(min(abs(gap), f32(2) - abs(gap)), f32(0))
            target[x] = steps + (kept if gap > 0 else -kept) - f32(origin)
