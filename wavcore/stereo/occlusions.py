"""Pixels that only one view sees, which way is up, and so what to put there."""

from typing import NamedTuple

import cv2
import numpy as np

from wavcore.kernels import Array, kernel

UNMATCHED = -32768
_SURROUNDINGS = (81, 81), (201, 201)  # at a quarter of the size: wider than a house, and than a city block


class Match(NamedTuple):
    """What every matcher returns, on the right view."""

    disparity: Array
    """Dense float32 u, such that right(x) ~ left(x + u)."""
    occluded: Array
    """Where no match was found, and `disparity` is that of the background beside it."""
    sign: int
    """1 if disparity grows towards the cameras, or -1 if it falls, as with swapped views."""


def upward_sign(disparity: Array, matched: Array, lean: float) -> int:
    """Buildings and trees stand on the ground, so most pixels lie below their surroundings' mean.

    The arrays are at half size. `lean` is what else is known, from -1 to 1, where it is certain.
    """
    heights, known = disparity[::2, ::2], matched[::2, ::2]
    weights = known.astype(np.float32)
    for window in _SURROUNDINGS if abs(lean) < 1 else ():
        means = cv2.blur(heights * weights, window) / (cv2.blur(weights, window) + 1e-6)
        bumps = (heights - means)[known]
        if bumps.any():
            # Counting softly, since whole disparities put many pixels just to one side of the mean.
            bumps *= 2 / np.abs(bumps).mean()
            lean += (bumps - np.tanh(bumps)).mean()
    return -1 if lean < 0 else 1


def fill_with_background(disparity: Array, sign: int, otherwise: int) -> None:
    """Give each UNMATCHED pixel the farther of the disparities either side of it in its row.

    With a `sign` of 0 it gets their mean. A row with no match takes the nearest row that has one,
    and if there is none, the value `otherwise`.
    """
    _fill_rows(disparity, sign)
    empty = disparity[:, 0] == UNMATCHED
    if empty.all():
        disparity[:] = otherwise
    elif empty.any():
        filled = np.flatnonzero(~empty)
        disparity[empty] = disparity[filled[np.abs(filled - np.flatnonzero(empty)[:, None]).argmin(axis=1)]]


@kernel
def _fill_rows(disparity: Array, sign: int) -> None:
    width = disparity.shape[1]
    for y in range(len(disparity)):
        row, x = disparity[y], 0
        while x < width:
            start = x
            while x < width and row[np.uintp(x)] == UNMATCHED:
                x += 1
            if 0 < x - start < width:
                before, after = row[start - 1 if start else x], row[x if x < width else start - 1]
                background = sign * min(sign * before, sign * after) if sign else (before + after) // 2
                for at in range(start, x):
                    row[np.uintp(at)] = background
            x += 1
