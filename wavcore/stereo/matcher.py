"""Dense disparity, coarse to fine, with no range or sign given.

At the top of a pyramid one band of disparities spans most of the image. Each finer level centres
its bands on the level above, so the result at a pixel depends only on the scene around it.
Matching stops at half size: satellite views of different dates agree better there than pixel by
pixel, and it is a quarter of the work.
"""

import cv2
import numpy as np

from wavcore.kernels import Array, kernel
from wavcore.stereo.lanes import LANES
from wavcore.stereo.sgm import UNMATCHED, semi_global
from wavcore.stereo.subpixel import refine

MAX_DISPARITY = 512
MARGIN = 96
"""Context needed round a region for its border not to show."""
GRID = 32
"""Windows of one scene that start at multiples of this share their pyramids."""

_TOP_LEVEL = 5  # where half a band is MAX_DISPARITY
_TOP_WIDTH = 40
_SPECKLE = 150  # islands of fewer pixels are taken for mismatches
_NEIGHBOURHOOD = np.ones((9, 9), np.uint8)


def match(right: Array, left: Array, origin: int = 0) -> Array:
    """The float32 disparity u of each right pixel, such that right(x) ~ left(origin + x + u).

    The views share their rows; `origin` lets the left one be wider. A pixel with no match takes the
    smaller of the disparities beside it, since what one view cannot see is usually background.
    """
    rights, lefts = [_halve(right)], [_halve(left)]
    while len(rights) < _TOP_LEVEL and lefts[-1].shape[1] > _TOP_WIDTH and min(rights[-1].shape) >= 16:
        rights.append(_halve(rights[-1]))
        lefts.append(_halve(lefts[-1]))

    lows = np.full(rights[-1].shape, (origin >> len(rights)) - LANES // 2, np.int16)
    while rights:
        views = rights.pop(), lefts.pop()
        disparity = _clean(semi_global(*views, lows), lows)
        if rights:
            lows = _double(_finer_bands(disparity), rights[-1].shape, cv2.INTER_NEAREST)
    pixels = refine(*views, disparity.astype(np.float32)) * 2 - np.float32(origin)
    return _double(pixels, right.shape, cv2.INTER_LINEAR)


def _halve(image: Array) -> Array:
    height, width = image.shape
    if height % 2 or width % 2:
        image = np.pad(image, [(0, height % 2), (0, width % 2)], mode="edge")
    return cv2.resize(
        image.astype(np.float32, copy=False), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )


def _double(image: Array, shape: tuple[int, ...], interpolation: int) -> Array:
    doubled = cv2.resize(image, None, fx=2, fy=2, interpolation=interpolation)
    return np.ascontiguousarray(doubled[: shape[0], : shape[1]])


def _clean(disparity: Array, lows: Array) -> Array:
    cv2.filterSpeckles(disparity, UNMATCHED, min(_SPECKLE, disparity.size // 100), 1)
    _fill(disparity, lows)
    return cv2.medianBlur(disparity, 5)


def _finer_bands(disparity: Array) -> Array:
    """The lowest disparity to try at the next level: round the neighbours' range, never far from our own."""
    own, middle = 2 * disparity, cv2.erode(disparity, _NEIGHBOURHOOD) + cv2.dilate(disparity, _NEIGHBOURHOOD)
    # Bands that move in steps of four mostly line up with their neighbours', which is faster.
    return np.clip((middle + 2) & ~3, own - 11, own + 12) - LANES // 2


@kernel
def _fill(disparity: Array, lows: Array) -> None:
    none = 32767
    before = np.empty(disparity.shape[1], np.int16)
    for y in range(len(disparity)):
        row, nearest = disparity[y], none
        for x in range(len(row)):
            nearest = nearest if row[x] == UNMATCHED else row[x]
            before[x] = nearest
        nearest = none
        for x in range(len(row) - 1, -1, -1):
            nearest = nearest if row[x] == UNMATCHED else row[x]
            smaller = min(before[x], nearest)
            row[x] = smaller if smaller != none else lows[y, x] + LANES // 2
