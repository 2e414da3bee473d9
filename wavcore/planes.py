"""Windows of an image, and maps between images.

Points are (x, y) in the last axis, with pixel centres at whole numbers. Affine maps are 3 x 3.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from wavcore.kernels import Array, kernel

PointMap = Callable[[Array], Array]
_NODE_SPACING = 32


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, points: Array) -> Self:
        low, high = np.floor(points.min(axis=0) + 1e-6), np.ceil(points.max(axis=0) - 1e-6)
        return cls(*map(int, (*low, *(high - low + 1))))

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def centre(self) -> Array:
        return self.corners.mean(axis=0)

    @property
    def corners(self) -> Array:
        """Its corner pixels, from the top left one down and round."""
        far_x, far_y = self.x + self.width - 1, self.y + self.height - 1
        return np.array([[self.x, self.y], [self.x, far_y], [far_x, far_y], [far_x, self.y]], float)

    def holds(self, points: Array) -> Array:
        return (np.abs(points - self.centre) <= (self.width / 2, self.height / 2)).all(axis=-1)

    def slices(self, within: Box) -> tuple[slice, slice]:
        """Rows and columns of this box in an array that covers `within`."""
        x, y = self.x - within.x, self.y - within.y
        return slice(y, y + self.height), slice(x, x + self.width)

    def grown(self, sideways: int, vertically: int, grid: int = 1) -> Box:
        """With these margins, starting at a multiple of `grid`."""
        x, y = (self.x - sideways) // grid * grid, (self.y - vertically) // grid * grid
        return Box(x, y, self.x + self.width + sideways - x, self.y + self.height + vertically - y)

    def inside(self, limit: Box) -> Box:
        """The part within `limit`, which may have no area."""
        x, y = max(self.x, limit.x), max(self.y, limit.y)
        right = min(self.x + self.width, limit.x + limit.width)
        return Box(x, y, max(right - x, 0), max(min(self.y + self.height, limit.y + limit.height) - y, 0))


def bounds(boxes: Sequence[Box]) -> Box:
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box(
        x, y, max(box.x + box.width for box in boxes) - x, max(box.y + box.height for box in boxes) - y
    )


@dataclass
class Plane:
    """A window of one view, with NaN where there is no data."""

    box: Box
    pixels: Array

    @classmethod
    def whole(cls, pixels: Array) -> Self:
        return cls(Box(0, 0, pixels.shape[1], pixels.shape[0]), pixels)

    def cut(self, box: Box) -> Array:
        return self.pixels[box.slices(self.box)]

    def resample(self, box: Box, source_of: PointMap, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """The pixels of `box` in another image, each taken from where a smooth map puts it in this one."""
        # The map is evaluated on a coarse grid that is one node larger all round, and interpolated.
        step = _NODE_SPACING
        xs, ys = (step * np.arange(-1, side // step + 2) + (step - 1) / 2 for side in box[2:])
        nodes = source_of(np.stack(np.meshgrid(box.x + xs, box.y + ys), axis=-1)) - self.box[:2]
        fine = (
            cv2.resize(each.astype(np.float32), None, fx=step, fy=step) for each in np.moveaxis(nodes, -1, 0)
        )
        x, y = (each[step : step + box.height, step : step + box.width].copy() for each in fine)
        return self.at(x, y, interpolation)

    def at(self, x: Array, y: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """Values at float32 positions counted from the corner; NaN over half a pixel outside."""
        values = cv2.remap(self.pixels, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)
        _mark_outside(x.ravel(), y.ravel(), self.box.width, self.box.height, values.view(np.int32).ravel())
        return values


@kernel
def _mark_outside(xs: Array, ys: Array, width: int, height: int, bits: Array) -> None:
    """All bits set is a NaN, which a kernel may not write as a number."""
    f32 = np.float32
    across, down = f32(width - 0.5), f32(height - 0.5)
    for i in range(len(bits)):
        bits[i] |= -np.int32((xs[i] < f32(-0.5)) | (xs[i] > across) | (ys[i] < f32(-0.5)) | (ys[i] > down))


def mapped(affine: Array, points: Array) -> Array:
    return points @ affine[:2, :2].T + affine[:2, 2]


def mapped_ties(affines: Sequence[Array], ties: Array) -> Array:
    """Rows of a right and a left point, each by its own map."""
    return np.hstack([mapped(affines[0], ties[:, :2]), mapped(affines[1], ties[:, 2:])])


def translation(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def enlargement(x: float, y: float) -> Array:
    """From the pixels of an image to those of one that is `x` times as wide and `y` times as high."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]], float)


def is_shift(affine: Array) -> bool:
    """Whether a map neither turns nor stretches by more than a pointing error would."""
    return bool(np.abs(affine[:2, :2] - np.eye(2)).max() < 0.02)


def fit_affine(sources: Array, targets: Array, weights: Array | None = None) -> Array:
    """The least-squares map between two sets of points, of any dimensions."""
    centre = sources.mean(axis=0)
    design = np.column_stack([sources - centre, np.ones(len(sources))])
    weighted = design.T if weights is None else design.T * weights
    solution = np.linalg.lstsq(weighted @ design, weighted @ targets)[0]
    linear, offset = solution[:-1].T, solution[-1] - centre @ solution[:-1]
    return np.vstack([np.column_stack([linear, offset]), np.eye(len(solution))[-1]])
