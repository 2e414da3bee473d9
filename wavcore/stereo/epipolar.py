"""The geometry of a pair, fitted to its ties.

Over a few thousand pixels a satellite is an affine camera: relief moves every point along one
direction, and the rest is an affine map. What that leaves across the direction, from
pointing drift or perspective, is smooth.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from wavcore.kernels import Array
from wavcore.planes import Box, fit_affine, is_shift, mapped, translation

_NOISE = 0.5  # pixels, in a good tie
_CELL = 64
_DRIFT_CELLS = 4  # the drift's smoothness, as a Gaussian's deviation
_ANGLES = np.radians(np.arange(-90, 90, 2))
_LONGEST_MAP = 30_000  # that OpenCV takes
_MANY_TIES = 100
_LEAST_EVIDENCE, _CLEAR_EVIDENCE = 0.08, 0.5  # by which another direction fits better than the expected one


@dataclass(frozen=True)
class Drift:
    """A smooth function of the right view's pixels, as values on a grid."""

    origin: Array
    values: Array

    @classmethod
    def fit(cls, points: Array, values: Array, weights: Array) -> Self:
        origin = points.min(axis=0) - _CELL
        x, y = np.rint((points - origin) / _CELL).astype(int).T
        shape = y.max() + 2, x.max() + 2

        cells, (down, across) = y * shape[1] + x, map(_gaussian, shape)

        def smooth(amounts: Array) -> Array:
            return down @ np.bincount(cells, amounts, shape[0] * shape[1]).reshape(shape) @ across

        # A few ties prove little, so they count against a prior of no drift.
        support, grid = smooth(weights) + 0.1, np.zeros(shape)
        for _ in range(3):  # each pass restores some of what smoothing flattened
            grid += smooth(weights * (values - grid.ravel()[cells])) / support
        return cls(origin, grid.astype(np.float32))

    def __call__(self, points: Array) -> Array:
        cells = ((points - self.origin) / _CELL).astype(np.float32).reshape(-1, 1, 2)
        runs = (cells[start : start + _LONGEST_MAP] for start in range(0, len(cells), _LONGEST_MAP))
        sampled = [
            cv2.remap(self.values, run, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for run in runs
        ]
        return np.concatenate(sampled).reshape(points.shape[:-1])


@dataclass(frozen=True)
class Geometry:
    """A right pixel p with disparity u lies at `to_left(p + u * along)` in the left view."""

    affine: Array = field(default_factory=lambda: np.eye(3))
    angle: float = 0.0
    """Of the parallax in the right view, in radians from the x axis towards y."""
    drift: Drift | None = None
    ties: Array = field(default_factory=lambda: np.empty((0, 4)))
    """Those that agree with it."""

    @property
    def along(self) -> Array:
        return self.turn[:2, 0]

    @property
    def turn(self) -> Array:
        """From the rectified frame, whose rows follow the parallax, to the right view."""
        return _turn(self.angle)

    @property
    def follows_rows(self) -> bool:
        """Whether the pair came rectified, but for an offset and a small error across the rows."""
        return self.angle == 0 and is_shift(self.affine)

    def reversed(self) -> Self:
        """The same, with disparity counted the other way."""
        drift = self.drift and replace(self.drift, values=-self.drift.values)
        return replace(self, angle=self.angle + np.pi, drift=drift)

    def to_left(self, points: Array) -> Array:
        across = self.drift(points)[..., None] * self.turn[:2, 1] if self.drift else 0
        return mapped(self.affine, points + across)

    def rectified_to_left(self, points: Array) -> Array:
        return self.to_left(mapped(self.turn, points))

    def rectified_frame(self, right: Box) -> Box:
        """Where a part of the right view lies in the rectified frame."""
        return Box.around(mapped(self.turn.T, right.corners))

    def rectified_footprint(self, left: Box) -> Box:
        """Where a part of the left view lies in the rectified frame."""
        return Box.around(mapped(np.linalg.inv(self.affine @ self.turn), left.corners))

    def disparities(self) -> Array:
        """Of the ties."""
        return (mapped(np.linalg.inv(self.affine), self.ties[:, 2:]) - self.ties[:, :2]) @ self.along

    def footprint(self, left: Box) -> Box:
        """Where a part of the left view lies in the right one."""
        return Box.around(mapped(np.linalg.inv(self.affine), left.corners))


def fit_geometry(ties: Array, angle: float) -> Geometry:
    """That of a pair whose parallax has this angle."""
    rights, lefts, weights = ties[:, :2], ties[:, 2:], _on_main_plane(ties)
    across = _turn(angle)[:2, 1]
    for noise in _NOISE * np.array([8, 3, 1, 1]):
        to_right = fit_affine(lefts, rights, weights)
        aligned = mapped(to_right, lefts)
        errors = (aligned - rights) @ across
        drift = Drift.fit(aligned, errors, weights)
        errors -= drift(aligned)
        weights = 1 / (1 + (errors / noise) ** 2)
    agree = np.abs(errors) < 4 * _NOISE
    # The tilt of a rectified pair's disparity is the scene's own, so its columns stay whole.
    shift = translation(-np.rint(np.median(lefts[:, 0] - rights[:, 0])), 0)
    by_rows = np.vstack([shift[0], to_right[1:]])
    affine = np.linalg.pinv(by_rows if angle == 0 and is_shift(by_rows) else to_right)
    affine[2] = 0, 0, 1
    return Geometry(affine, angle, drift, ties[agree])


def likeliest_angle(ties: Array, expected: float) -> tuple[float, bool]:
    """Of the parallax, or the `expected` one if none fits better; and whether the ties leave no doubt.

    Relief is rough and drift is smooth, so the direction is that of what smoothing leaves.
    """
    rights, lefts, weights = ties[:, :2], ties[:, 2:], _on_main_plane(ties)
    for noise in _NOISE * np.array([8, 3, 2]):
        flow = mapped(fit_affine(lefts, rights, weights), lefts) - rights
        flow -= np.column_stack([Drift.fit(rights, each, weights)(rights) for each in flow.T])
        angle = _ANGLES[_misfit(flow, _ANGLES).argmin()]
        weights = 1 / (1 + (flow @ _turn(angle)[:2, 1] / noise) ** 2)
    fine = angle + np.radians(np.linspace(-2, 2, 41))
    *misfits, usual = _misfit(flow, np.append(fine, expected))
    evidence = usual - min(misfits)
    if evidence < _LEAST_EVIDENCE:
        return expected, True
    return float(fine[np.argmin(misfits)]), len(ties) >= _MANY_TIES and bool(
        evidence > _CLEAR_EVIDENCE + 2 * min(misfits)
    )


@lru_cache(16)
def _gaussian(cells: int) -> Array:
    """Smoothing as a matrix, which over so few cells is faster than a filter."""
    offsets = np.subtract.outer(np.arange(cells), np.arange(cells)) / _DRIFT_CELLS
    return np.exp(-0.5 * offsets**2) * (np.abs(offsets) <= 4) / (_DRIFT_CELLS * math.sqrt(2 * math.pi))


def _on_main_plane(ties: Array) -> Array:
    """Weights to start a fit from, since false ties can be many."""
    _, inliers = cv2.estimateAffine2D(
        ties[:, 2:].copy(), ties[:, :2].copy(), ransacReprojThreshold=3, refineIters=0
    )
    return inliers.ravel() + 1e-4


def _misfit(flow: Array, angles: Array) -> Array:
    across = np.column_stack([-np.sin(angles), np.cos(angles)]) / _NOISE
    return np.log(1 + (across.astype(np.float32) @ flow.T.astype(np.float32)) ** 2).mean(axis=1)


def angle_of(direction: Sequence[float]) -> float:
    """Of a line, whichever way it points."""
    x, y = direction
    return math.atan(y / x) if x else math.pi / 2 * bool(y)


def _turn(angle: float) -> Array:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
