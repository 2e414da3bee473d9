"""Block matching with a left-right check, as in Chaker (2016)."""

import cv2
import numpy as np

from wavcore.kernels import Array, inner, kernel
from wavcore.stereo.matcher import Views, match_halved
from wavcore.stereo.occlusions import UNMATCHED, Match, fill_with_background, upward_sign

SAD, SSD, NCC = range(3)
WINDOW = 9
_RADIUS = WINDOW // 2
_PEAK = 2500  # up to here, a window's sums fit 32 bits


def match(right: Array, left: Array, origin: int = 0, lean: float = 0, cost: int = NCC) -> Match:
    """As `matcher.match`, in whole pixels. The range and the sign come from that matcher's coarse levels."""
    views = Views.of(right, left)
    coarse, matched = match_halved(views.halved(), origin)
    sign = upward_sign(coarse, matched, lean)
    low, high = (2 * np.percentile(coarse[::2, ::2], [0.5, 99.5]) + [-2, 2]).astype(int).tolist()
    disparity, backwards = best_blocks(views.right, views.left, low, high, cost)
    backwards[views.left_gaps] = high + 2  # which nothing agrees with
    columns = disparity + np.arange(right.shape[1], dtype=np.int32)
    returning = np.take_along_axis(backwards, columns.clip(0, left.shape[1] - 1), axis=1)
    occluded = (columns < 0) | (columns >= left.shape[1]) | (np.abs(disparity - returning) > 1)
    filled = np.where(occluded, np.int16(UNMATCHED), disparity)
    fill_with_background(filled, sign, origin)
    return Match((filled - origin).astype(np.float32), occluded, sign)


def best_blocks(right: Array, left: Array, low: int, high: int, cost: int) -> tuple[Array, Array]:
    """The cheapest u from `low` to `high` for each right pixel, and for each left pixel."""
    # Running sums of integers are exact, where those of floats would drift.
    middle = np.rint(np.mean([view.mean() for view in (right, left)]))
    peak = max(np.abs(view - middle).max() for view in (right, left))
    scale = 2.0 ** np.floor(np.log2(_PEAK / max(peak, 1)))
    before, after = max(-low, 0), max(right.shape[1] + high - left.shape[1], 0)
    rights, lefts = (
        np.pad(np.rint((view - middle) * scale).astype(np.int32), [(_RADIUS, _RADIUS), sides], mode="edge")
        for view, sides in ((right, (_RADIUS, _RADIUS)), (left, (_RADIUS + before, _RADIUS + after)))
    )
    forwards = np.empty(right.shape, np.int16)
    backwards = np.full((len(left), before + left.shape[1] + after), low, np.int16)
    _search(rights, lefts, _moments(rights), _moments(lefts), low, high, before, cost, forwards, backwards)
    return forwards, backwards[:, before : before + left.shape[1]]


def _moments(padded: Array) -> Array:
    """For each window: the mean, and one over the deviation."""
    values, inside = padded.astype(float), np.s_[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS]
    mean, square = (cv2.blur(each, (WINDOW, WINDOW))[inside] for each in (values, values**2))
    return np.stack([mean, (np.maximum(square - mean**2, 0) + 0.1) ** -0.5], axis=1).astype(np.float32)


@kernel
def _search(
    right: Array,
    left: Array,
    right_moments: Array,
    left_moments: Array,
    low: int,
    high: int,
    before: int,
    cost: int,
    forwards: Array,
    backwards: Array,
) -> None:
    f32, width = np.float32, forwards.shape[1]
    columns = np.zeros((high - low + 1, right.shape[1]), np.int32)
    costs, best, best_backwards = (
        np.empty(width, f32),
        np.empty(width, f32),
        np.empty(backwards.shape[1], f32),
    )
    for row in range(len(right)):
        y = row - WINDOW + 1
        best[:] = best_backwards[:] = 1e30
        for u in range(low, high + 1):
            sums, at = columns[u - low], before + u
            _add_row(right[row], left[row, at:], cost, 1, sums)
            if y < 0:
                continue
            for x in range(width):
                total = np.int32(0)
                for i in range(WINDOW):
                    total = np.int32(total + sums[x + i])
                costs[x] = total
            if cost == NCC:
                mean, weight = right_moments[y, 0], right_moments[y, 1]
                other_mean, other_weight = left_moments[y, 0, at:], left_moments[y, 1, at:]
                for x in range(width):
                    covariance = costs[x] * f32(1 / WINDOW**2) - mean[x] * other_mean[x]
                    costs[x] = -covariance * weight[x] * other_weight[x]
            _keep_cheaper(costs, u, best, forwards[y])
            _keep_cheaper(costs, u, best_backwards[at:], backwards[y, at:])
            _add_row(right[y], left[y, at:], cost, -1, sums)


@inner
def _add_row(right: Array, left: Array, cost: int, times: int, sums: Array) -> None:
    for x in range(len(sums)):
        a, b = right[x], left[x]
        gap = np.int32(a - b)
        sums[x] += times * (np.int32(max(gap, -gap)) if cost == SAD else gap * gap if cost == SSD else a * b)


@inner
def _keep_cheaper(costs: Array, u: int, best: Array, chosen: Array) -> None:
    for x in range(len(costs)):
        # Blending by a mask vectorises; a conditional store of 16 bits does not.
        chosen[x] += np.int16(costs[x] < best[x]) * np.int16(u - chosen[x])
        best[x] = min(costs[x], best[x])
