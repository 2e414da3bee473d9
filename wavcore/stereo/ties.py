"""Tie points: places that both views show, as rows of right x, y and left x, y."""

import math
from functools import partial

import cv2
import numpy as np

from wavcore.gaps import fill_gaps
from wavcore.kernels import Array, kernel
from wavcore.planes import Plane, enlargement, mapped, mapped_ties, translation
from wavcore.stereo.pyramid import halve, normalise

_WINDOW = 16
_RADIUS = 12  # of the windows that check a tie
_PLAUSIBLE, _CONVINCING, _SURE = 0.4, 0.5, 0.85  # correlations of two windows
_CONTRAST = 40  # of a byte image, for each standard deviation
_FEWEST_CELLS, _AMPLE_CELLS, _WIDEST_CELL = 144, 324, 28
_FEATURE_PIXELS = 1 << 21
_FEATURES = 4000


class Tracker:
    """Follows corners of the right view into the left, down a pyramid (Lucas and Kanade 1981).

    Views of different dates share little more than their edges, so each level is normalised.
    """

    def __init__(self, right: Plane, left: Plane, halvings: int) -> None:
        self._halvings = halvings
        (self._right, self._from_right), (self._left, self._from_left) = (
            _reduced(view, halvings) for view in (right, left)
        )
        self._levels = _pyramid(self._right.pixels)
        self._corners, self._strong = _corners(self._levels[0])
        self._radius = _telling_radius(self._levels[0])

    @property
    def tried(self) -> int:
        """How many corners there are to follow."""
        return int(self._strong.sum())

    def ties(self, guess: Array) -> Array:
        """Those that can be followed from where the affine map `guess` puts them."""
        to_left, aligned = self._aligned(guess)
        flow: Array = np.zeros((2, 2, 2), np.float32)
        typical: Array = np.zeros(2, np.float32)
        for level, left in reversed(list(enumerate(_pyramid(aligned)))):
            follow = partial(_follow, self._levels[level], left, _RADIUS if level else self._radius)
            starts = _grid(left.shape) if level else self._corners
            rows, columns = starts.shape[:2]
            flow = 2 * cv2.resize(cv2.medianBlur(flow, 3), (columns, rows), interpolation=cv2.INTER_NEAREST)
            ends, likeness = follow(starts, starts + flow)
            # A point that went astray on the way down, as on a repeating pattern, gets a second chance.
            again = (likeness < _SURE) & (np.abs(flow - 2 * typical).max(axis=2) > 2)
            if again.any():
                other_ends, other = follow(starts[again], starts[again] + 2 * typical)
                better = other > likeness[again]
                again[again] = better
                ends[again], likeness[again] = other_ends[better], other[better]
            plausible = likeness > _PLAUSIBLE
            flow = np.where(plausible[..., None], ends - starts, flow)
            typical = np.median(flow[plausible], axis=0) if plausible.any() else 2 * typical
        found = self._strong & (likeness > _CONVINCING)
        rights, lefts = starts[found].astype(float), mapped(to_left, ends[found])
        return mapped_ties([self._from_right, self._from_left], np.hstack([rights, lefts]))

    def shifted(self, guess: Array) -> Array:
        """`guess` with the shift that phase correlation finds."""
        levels = _pyramid(self._aligned(guess)[1])
        level = max(len(levels) - 3, 0)
        views = [each[level].astype(np.float32) - 128 for each in (self._levels, levels)]
        shift, _ = cv2.phaseCorrelate(*views)
        return guess @ translation(*np.rint(np.nan_to_num(shift) * 2 ** (level + self._halvings)))

    def _aligned(self, guess: Array) -> tuple[Array, Array]:
        to_left = np.linalg.inv(self._from_left) @ guess @ self._from_right
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warp = partial(cv2.warpAffine, flags=flags, borderValue=np.nan)
        return to_left, warp(self._left.pixels, to_left[:2], self._right.box[2:])


def has_texture(view: Plane) -> bool:
    """Whether a view shows more than noise: detail that is still there at a quarter of the size."""
    fine = halve(fill_gaps(view.pixels))
    return bool(np.abs(np.diff(halve(fine))).mean() > 0.7 * np.abs(np.diff(fine)).mean())


def match_features(right: Plane, left: Plane) -> Array | None:
    """A rough affine map from the right view to the left, however they are turned or shifted (SIFT)."""
    (rights, right_codes), (lefts, left_codes) = _features(right), _features(left)
    if min(len(rights), len(lefts)) < 4:
        return None
    nearest = cv2.BFMatcher().knnMatch(right_codes, left_codes, 2)
    pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.85 * b.distance])
    if len(pairs) < 4:
        return None
    affine, _ = cv2.estimateAffinePartial2D(
        rights[pairs[:, 0]],
        lefts[pairs[:, 1]],
        ransacReprojThreshold=left.box.area**0.5 / 80,
        maxIters=20_000,
    )
    if affine is None or not 1 / 16 < np.linalg.det(affine[:, :2]) < 16:
        return None
    return np.vstack([affine, [0, 0, 1]])


def _features(view: Plane) -> tuple[Array, Array]:
    small, to_view = _reduced(view, max(math.ceil(math.log(view.box.area / _FEATURE_PIXELS, 4)), 0))
    points, codes = cv2.SIFT.create(_FEATURES).detectAndCompute(_as_bytes(small.pixels, 65), None)
    return mapped(to_view, np.array([point.pt for point in points]).reshape(-1, 2)), codes


def _reduced(view: Plane, halvings: int) -> tuple[Plane, Array]:
    """A smaller view, and the map from its pixels to those of the image."""
    pixels = view.pixels
    for _ in range(halvings):
        pixels = halve(pixels)
    return Plane.whole(pixels), translation(*view.box[:2]) @ enlargement(2**halvings, 2**halvings)


def _pyramid(view: Array) -> list[Array]:
    levels = [view]
    while min(levels[-1].shape) >= 64:
        levels.append(halve(levels[-1]))
    return [_as_bytes(level) for level in levels]


def _as_bytes(view: Array, window: int = 9) -> Array:
    """Normalised, and flat where there is no data."""
    gaps = np.isnan(view)
    if gaps.any():
        # Near a gap the local mean counts the data alone, or the gap's edge would be a feature.
        known, size = np.where(gaps, np.float32(0), view), (2 * window + 1,) * 2
        means = cv2.blur(known, size) / np.maximum(cv2.blur((~gaps).astype(np.float32), size), 1e-3)
        view = np.where(gaps, means, view)
    scaled = cv2.addWeighted(normalise(view, window), _CONTRAST, view, 0, 128, dtype=cv2.CV_8U)
    scaled[gaps] = 128
    return scaled


def _telling_radius(view: Array) -> int:
    """Smooth views, such as enlarged ones, need wider windows before a likeness is more than chance."""
    detail = view[::4].astype(np.float32) - 128
    change = np.square(np.diff(detail)).mean() / (2 * np.square(detail).mean() + 1)
    return int(np.clip(_RADIUS * 0.25 / (change + 0.01), _RADIUS, max(min(*view.shape, 150) // 3, _RADIUS)))


def _grid(shape: tuple[int, ...]) -> Array:
    step = max(min(_WINDOW, min(shape) // 5), 1)
    ys, xs = (np.arange(step // 2, side, step, dtype=np.float32) for side in shape)
    return np.stack(np.meshgrid(xs, ys), axis=-1)


def _corners(view: Array) -> tuple[Array, Array]:
    """The best corner in each cell of a grid, and whether it is one at all."""
    step = int(np.clip(np.sqrt(view.size / _FEWEST_CELLS), 2, min(20, *view.shape)))
    step = max(step, int(min(np.sqrt(view.size / _AMPLE_CELLS), _WIDEST_CELL, *view.shape)))
    rows, columns = len(view) // step, view.shape[1] // step
    strength = cv2.cornerMinEigenVal(view, 9, ksize=3)
    strength[:4] = strength[-4:] = strength[:, :4] = strength[:, -4:] = 0
    squares = strength[: rows * step, : columns * step].reshape(rows, step, columns, step).swapaxes(1, 2)
    cells = squares.reshape(rows, columns, -1)
    y, x = np.divmod(cells.argmax(axis=2), step) + step * np.indices((rows, columns))
    return np.stack([x, y], axis=-1).astype(np.float32), cells.max(axis=2) > 1e-3


def _follow(right: Array, left: Array, radius: int, starts: Array, guesses: Array) -> tuple[Array, Array]:
    ends, followed, _ = cv2.calcOpticalFlowPyrLK(
        right,
        left,
        starts.reshape(-1, 2),
        guesses.reshape(-1, 2),
        winSize=(_WINDOW, _WINDOW),
        maxLevel=0,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    likeness = followed.ravel() * _correlations(right, left, starts.reshape(-1, 2), ends, radius)
    return ends.reshape(starts.shape), likeness.reshape(starts.shape[:-1])


@kernel
def _correlations(right: Array, left: Array, starts: Array, ends: Array, radius: int) -> Array:
    """Of windows wider than those followed, since a chance match does not carry on outside its own."""
    (height, width), found = right.shape, np.zeros(len(starts))
    for n in range(len(starts)):
        x, y, u, v = (
            int(starts[n, 0]),
            int(starts[n, 1]),
            int(np.floor(ends[n, 0])),
            int(np.floor(ends[n, 1])),
        )
        across, down = ends[n, 0] - np.float32(u), ends[n, 1] - np.float32(v)
        first, last = -min(radius, x, u), min(radius, width - 1 - x, width - 1 - u)
        top, bottom = -min(radius, y, v), min(radius, height - 1 - y, height - 1 - v)
        if min(last - first, bottom - top) < radius:
            continue
        ab = aa = bb = np.float32(0)
        for row in range(top, bottom):
            own, upper, lower = (
                right[y + row, x + first :],
                left[v + row, u + first :],
                left[v + row + 1, u + first :],
            )
            for i in range(last - first):
                near = np.float32(upper[i]) + down * (np.float32(lower[i]) - np.float32(upper[i]))
                far = np.float32(upper[i + 1]) + down * (np.float32(lower[i + 1]) - np.float32(upper[i + 1]))
                a, b = np.float32(own[i]) - np.float32(128), near + across * (far - near) - np.float32(128)
                ab, aa, bb = ab + a * b, aa + a * a, bb + b * b
        found[n] = ab / np.sqrt(aa * bb + 1)
    return found
