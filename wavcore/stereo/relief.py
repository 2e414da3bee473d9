"""The relief of a stack of tiles, in one form whatever their pairs looked like."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from wavcore.gaps import fill_gaps, mirror_into
from wavcore.kernels import Array, kernel
from wavcore.planes import Box, Plane, bounds, fit_affine, is_shift, mapped
from wavcore.stereo.epipolar import Geometry
from wavcore.stereo.occlusions import Match
from wavcore.stereo.pyramid import double, halve

STEPS = 32
"""Disparities are int16 multiples of one pixel over this."""

Triangulation = Callable[[Array, Array], Array]
"""From right points and their left points to heights in metres."""

_LEAST_SEEN = 0.25
_SMOOTHING = (5, 5)  # at half size
_SAMPLES = np.array([(x, y, u) for x in (0, 0.5, 1) for y in (0, 0.5, 1) for u in (-8, 8)])


@dataclass
class Relief:
    disparity: Array
    """Zero at each tile's median, and greater where the ground is higher."""
    occluded: Array
    maps: Array
    """For each tile, the 3 x 4 matrix from (x, y, disparity, 1) in it to the left view's (x, y) and a height.

    Heights are in metres if they were triangulated, else in pixels above the tile's mean plane. They
    are NaN where the left view shows too little of the tile.
    """

    @classmethod
    def cut(
        cls,
        match: Match,
        right: Plane,
        left: Plane,
        geometry: Geometry,
        tiles: Sequence[Box],
        triangulate: Triangulation | None = None,
    ) -> Self:
        shape = len(tiles), tiles[0].height, tiles[0].width
        relief = cls(np.empty(shape, np.int16), np.empty(shape, np.int8), np.empty((len(tiles), 3, 4)))
        cuts = [tile.slices(right.box) for tile in tiles]
        offsets = np.rint(np.median([match.disparity[cut][::8, ::8] for cut in cuts], axis=(1, 2)))
        inputs = _SAMPLES * (shape[2] - 1, shape[1] - 1, 1)
        rights = inputs[:, :2] + np.array(tiles)[:, None, :2]
        lefts = geometry.to_left(
            rights + (match.sign * inputs[:, 2:] + offsets[:, None, None]) * geometry.along
        )
        relief.maps[:, :2] = fit_affine(inputs, np.hstack(list(lefts)))[:-1].reshape(-1, 2, 4)
        left_gaps = np.isnan(left.pixels)
        any_gaps = bool(left_gaps.any())
        for number, (disparity, occluded, matrix) in enumerate(zip(*vars(relief).values(), strict=True)):
            u = match.disparity[cuts[number]] - offsets[number]
            u *= match.sign
            unseen = np.isnan(right.pixels[cuts[number]])
            if any_gaps or (reach := _reach(matrix, u)).inside(left.box) != reach:
                _mark_unseen(matrix, u, left.box.x, left.box.y, left_gaps, unseen)
            if count := np.count_nonzero(unseen):
                mirror_into(u, unseen)
            np.logical_or(match.occluded[cuts[number]], unseen, out=occluded.view(bool))
            _as_steps(u, disparity)
            if count > (1 - _LEAST_SEEN) * unseen.size:
                matrix[2] = np.nan
            elif triangulate:
                matrix[2] = fit_affine(inputs, triangulate(rights[number], lefts[number])[:, None])[0]
            else:
                matrix[2] = _level(u)
        return relief

    @staticmethod
    def seen(maps: Array) -> Array:
        """Which tiles have stereo."""
        return ~np.isnan(maps[:, 2, 3])

    @staticmethod
    def triangulated(maps: Array) -> Array:
        """Which tiles have heights in metres. In the others, a pixel of disparity counts as exactly 1."""
        return Relief.seen(maps) & (maps[:, 2, 2] != 1)

    @staticmethod
    def in_pixels(heights: Array, maps: Array) -> Array:
        """The `heights` that these tiles would have without their cameras."""
        disparities = heights.copy()
        for number in np.flatnonzero(Relief.triangulated(maps)):
            u = heights[number] / np.float32(maps[number, 2, 2])
            disparities[number] = _evaluate(np.array(_level(u)), u, 0.0)
        return disparities

    def mean_heights(self) -> Array:
        _, height, width = self.disparity.shape
        means = [
            [(width - 1) / 2, (height - 1) / 2, cv2.mean(steps)[0] / STEPS, 1] for steps in self.disparity
        ]
        return np.vecdot(self.maps[:, 2], means)

    def heights(self) -> Array:
        """Above each tile's mean."""
        heights = np.empty(self.disparity.shape, np.float32)
        rows, means = np.nan_to_num(self.maps[:, 2]), np.nan_to_num(self.mean_heights())
        for row, u, mean, target in zip(rows, self._pixels(), means, heights, strict=True):
            target[:] = _evaluate(row, u, mean)
        return heights

    def shifts(self) -> Array:
        """The disparity as x and y in the tiles of `aligned`."""
        directions = np.linalg.solve(self.maps[:, :2, :2], self.maps[:, :2, 2:3]).astype(np.float32)
        return directions.swapaxes(0, 1)[..., None] / STEPS * self.disparity

    def left_window(self) -> Box:
        """All that `compensated` and `aligned` read."""
        return bounds(list(map(_reach, self.maps, self._pixels(), strict=True)))

    def compensated(self, left: Plane) -> Array:
        """The left view warped onto each tile.

        A warp that jitters or blurs leaves its own mark in the finest subbands, which tell textures
        apart best. So it follows the matched disparities smoothed, and interpolates cubically.
        """
        tiles = []
        for matrix, u, occluded in zip(self.maps, self._pixels(), self.occluded, strict=True):
            trust = np.float32(1.02) - occluded
            trusted, total = (cv2.blur(halve(each), _SMOOTHING) for each in (u * trust, trust))
            smooth = double(trusted / total, u.shape, cv2.INTER_LINEAR)
            tiles.append(fill_gaps(_sample(left, matrix, smooth)))
        return np.stack(tiles)

    def aligned(self, left: Plane) -> Array:
        """The left view over each tile's ground, with its parallax. It moves by whole pixels if it can."""
        flat, tiles = np.zeros(self.disparity.shape[1:], np.float32), []
        for matrix in self.maps.copy():
            if is_shift(matrix):
                centre = Plane.whole(flat).box.centre
                matrix[:2, 3] = np.rint(mapped(matrix[:, [0, 1, 3]], centre) - centre)
                matrix[:2, :2] = np.eye(2)
            tiles.append(
                fill_gaps(
                    _sample(left, matrix, flat, cv2.INTER_NEAREST if is_shift(matrix) else cv2.INTER_CUBIC)
                )
            )
        return np.stack(tiles)

    def _pixels(self) -> Iterator[Array]:
        return (steps * np.float32(1 / STEPS) for steps in self.disparity)


def _level(u: Array) -> list[float]:
    """Without cameras the ground's tilt cannot be told from theirs, so it is taken off."""
    columns, rows = (cv2.reduce(u, axis, cv2.REDUCE_AVG).ravel() for axis in (0, 1))
    slopes = []
    for means in (columns, rows):
        centred = np.arange(len(means)) - (len(means) - 1) / 2
        slopes.append(float(centred @ means / (centred @ centred)))
    return [-slopes[0], -slopes[1], 1, np.dot(slopes, [len(columns) - 1, len(rows) - 1]) / 2 - rows.mean()]


@kernel
def _evaluate(row: Array, u: Array, zero: float) -> Array:
    """One row of a tile's matrix at each of its pixels, counted from `zero`."""
    f32, values = np.float32, np.empty_like(u)
    along, per_u = (row[0] * np.arange(u.shape[1])).astype(f32), f32(row[2])
    for y in range(len(u)):
        start = f32(row[1] * y + row[3] - zero)
        for x in range(u.shape[1]):
            values[y, x] = per_u * u[y, x] + along[x] + start
    return values


@kernel
def _mark_unseen(matrix: Array, u: Array, left_x: int, left_y: int, left_gaps: Array, unseen: Array) -> None:
    """Add the pixels whose match is outside a window of the left view, or in one of its gaps."""
    xs, ys = _evaluate(matrix[0], u, left_x - 0.5).ravel(), _evaluate(matrix[1], u, left_y - 0.5).ravel()
    (height, width), marks, gaps = left_gaps.shape, unseen.ravel(), left_gaps.ravel()
    places = np.empty(len(xs), np.uint32)
    for i in range(len(xs)):
        inside = (xs[i] >= 0) & (xs[i] < np.float32(width)) & (ys[i] >= 0) & (ys[i] < np.float32(height))
        marks[i] |= not inside
        places[i] = np.int32(np.int32(ys[i]) * np.int32(width) + np.int32(xs[i])) if inside else 0
    for i in range(len(xs) if len(gaps) else 0):
        marks[i] |= gaps[places[i]]


@kernel
def _as_steps(u: Array, steps: Array) -> None:
    f32 = np.float32
    for y in range(len(u)):
        for x in range(u.shape[1]):
            steps[y, x] = np.int32(np.rint(min(max(u[y, x] * f32(STEPS), f32(-32767)), f32(32767))))


def _reach(matrix: Array, u: Array) -> Box:
    """The part of the left view that a tile can map to, with room to interpolate and to round."""
    least, most = cv2.minMaxLoc(u)[:2]
    spans = matrix[:2, :3, None] * [[0, u.shape[1]], [0, len(u)], [min(least, 0), max(most, 0)]]
    margin = 3 + max(u.shape) // 50
    return Box.around(np.sort(spans).sum(axis=1).T + matrix[:2, 3]).grown(margin, margin)


def _sample(left: Plane, matrix: Array, u: Array, interpolation: int = cv2.INTER_CUBIC) -> Array:
    # Counting from the tile's own window rounds alike, whatever else was read with it.
    window = _reach(matrix, u).inside(left.box)
    if not window.area:
        return np.full(u.shape, np.nan, np.float32)
    x, y = (_evaluate(matrix[axis], u, float(window[axis])) for axis in (0, 1))
    return Plane(window, left.cut(window)).at(x, y, interpolation)
