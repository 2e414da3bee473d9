"""The blocks of `wavcov`: the same texture, seen the same way.

At each level of a pyramid, a block holds the covariance of the responses to 3 x 3 filters, and that of
their smoothed log magnitudes and the brightness. Each function describes one tile, in one row, and
its upper half in another.
"""

from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array, kernel, log32
from wavcore.models.covariance import log_moments, log_products
from wavcore.transforms.downsampling import downsample

HEIGHT_GAIN = 8
"""Grey levels that a unit of height counts as."""

_ALL, _AXIAL = 8, 4
_LEAST_VARIANCE, _LEAST_MAGNITUDE, _LEAST_LOG_VARIANCE = 0.05, 0.1, 0.003
_GREY_UNIT, _COLOUR_UNIT = 32, 8  # differences that count as much as a factor of e in a magnitude
_TAPS = np.array([[0.25, 0.5, 0.25], [-0.5, 0, 0.5], [-0.25, 0.5, -0.25]], np.float32)
_ALONG_X, _ALONG_Y = np.array([[1, 0, 2, 0, 1, 2, 1, 2], [0, 1, 0, 2, 1, 2, 2, 1]])


class Block(NamedTuple):
    """The first of several planes is only given: its own covariance belongs to another block."""

    first_level: int
    filters: list[int]
    """How many, at each level."""
    magnitudes: int
    units: list[int]
    """For each plane."""

    def describe(self, planes: Array) -> Array:
        parts, given = [], len(planes) > 1
        for signed in self.filters:
            responses = respond(planes, signed)
            maps = responses.reshape(len(planes) * signed, -1)
            parts.append(log_products(maps, _LEAST_VARIANCE, given * signed, halved=True))
            planes = downsample(planes)
            if self.magnitudes:
                smoothed = np.stack(
                    [downsample(each[: self.magnitudes], magnitudes=True) for each in responses]
                )
                maps = _log_magnitudes(smoothed, planes, np.array(self.units))
                parts.append(
                    log_moments(maps, _LEAST_LOG_VARIANCE, given * (self.magnitudes + 1), halved=True)
                )
        return np.hstack(parts)

    @property
    def levels(self) -> tuple[int, ...]:
        """That of each feature."""

        def kept(per_plane: int, means: int) -> int:
            return sum(
                row + 1 + means
                for row in range(per_plane * (len(self.units) > 1), per_plane * len(self.units))
            )

        sizes = [
            kept(signed, 0) + (self.magnitudes and kept(self.magnitudes + 1, 1)) for signed in self.filters
        ]
        return tuple(level for level, size in enumerate(sizes, self.first_level) for _ in range(size))


TEXTURE = Block(1, [_ALL] * 3, _ALL, [_GREY_UNIT])
COLOUR = Block(2, [_ALL, _AXIAL], _AXIAL, [_GREY_UNIT, _COLOUR_UNIT, _COLOUR_UNIT])
OTHER_VIEW = Block(1, [_ALL] * 3, 0, [_GREY_UNIT] * 2)
RELIEF = Block(2, [_AXIAL] * 3, _AXIAL, [_GREY_UNIT])  # the finest level would describe the matcher


def texture(grey: Array) -> Array:
    return TEXTURE.describe(grey[None])


def colour(grey: Array, differences: Array) -> Array:
    return COLOUR.describe(np.concatenate([downsample(grey)[None], differences]))


def other_view(grey: Array, compensated: Array) -> Array:
    return OTHER_VIEW.describe(np.stack([grey, compensated]))


def relief(heights: Array) -> Array:
    return RELIEF.describe(HEIGHT_GAIN * downsample(heights)[None])


@kernel
def _log_magnitudes(magnitudes: Array, planes: Array, units: Array) -> Array:
    """For each plane, those of its responses and then the plane itself."""
    count, filters = magnitudes.shape[:2]
    maps = np.empty((count, filters + 1, planes[0].size), np.float32)
    for index in range(count):
        for number in range(filters):
            source, logs = magnitudes[index, number].ravel(), maps[index, number]
            for i in range(len(source)):
                logs[i] = log32(source[i] + np.float32(_LEAST_MAGNITUDE))
        source, scaled, gain = planes[index].ravel(), maps[index, filters], np.float32(1 / units[index])
        for i in range(len(source)):
            scaled[i] = gain * source[i]
    return maps.reshape(count * (filters + 1), -1)


@kernel
def respond(planes: Array, filters: int) -> Array:
    """Products of low [1, 2, 1] / 4, odd [-1, 0, 1] / 2 and even [-1, 2, -1] / 4 filters; edges repeat.

    As (along x, along y): odd low, low odd, even low, low even; odd odd, even even, odd even, even odd.
    """
    f32, (count, height, width) = np.float32, planes.shape
    responses, lines = np.empty((count, filters, height, width), f32), np.empty((3, width + 2), f32)
    low, odd, even = lines[0, 1:], lines[1, 1:], lines[2, 1:]
    for index in range(count):
        for y in range(height):
            above, row, below = (
                planes[index, max(y - 1, 0)],
                planes[index, y],
                planes[index, min(y + 1, height - 1)],
            )
            for x in range(width):
                low[x] = f32(0.25) * (above[x] + below[x]) + f32(0.5) * row[x]
                odd[x] = f32(0.5) * (below[x] - above[x])
                even[x] = row[x] - low[x]
            for kind in range(3):
                lines[kind, 0], lines[kind, width + 1] = lines[kind, 1], lines[kind, width]
            for number in range(filters):
                (before, at, after), line = _TAPS[_ALONG_X[number]], lines[_ALONG_Y[number]]
                response = responses[index, number, y]
                for x in range(width):
                    response[x] = before * line[x] + at * line[x + 1] + after * line[x + 2]
    return responses
