"""The blocks of `wavcov-ri`: the same kind of ground, however it is turned or mirrored.

Derivatives give two kinds of map. Invariants, such as the gradient's magnitude, keep their value when
the ground turns. Harmonics are complex and turn two or four times as fast as it, so the covariance
among those of one order keeps its value too. Each function describes one tile, from half size down:
the finest level tells sensors apart more than ground.
"""

from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.models.covariance import log_moments, log_products
from wavcore.models.derivatives import Derivatives, derivatives
from wavcore.models.oriented import HEIGHT_GAIN
from wavcore.models.smoothing import smooth
from wavcore.transforms.downsampling import downsample

_CELL = 4  # maps have a value for each square of this many half-size pixels
_LOCAL, _NEAR, _FAR = 0.6, 1.0, 2.5  # the deviations of Gaussian windows, in cells
_LEVELS = 3
_OF_THE_GRADIENT = 5  # the first maps of `Derivatives`
_LEAST_VARIANCE = 0.1


def texture(grey: Array) -> Array:
    return _describe(downsample(grey), _LEVELS)


def relief(heights: Array) -> Array:
    return _describe(HEIGHT_GAIN * downsample(downsample(heights)), 2)


def colour(grey: Array, differences: Array) -> Array:
    """Hue, and where it changes, against brightness and contrast."""
    planes = downsample(np.concatenate([downsample(grey)[None], differences]))
    down, across = np.gradient(planes, axis=(1, 2))
    slopes, along_grey = np.sqrt(down**2 + across**2), down * down[0] + across * across[0]
    levels, slopes, along_grey = smooth(np.stack([planes, slopes, along_grey]), _grid(differences), _LOCAL)
    # Of each stack, the first map is that of the grey plane.
    brightness, log_slopes = levels[0], np.log(slopes + 0.3)
    hues = 16 * levels[1:] / (np.abs(brightness) + 16)
    shared_edges = 6 * along_grey[1:] / (along_grey[0] + 4)
    maps = np.array([brightness / 40, log_slopes[0], *hues, *log_slopes[1:], *shared_edges])
    return log_moments(maps, _LEAST_VARIANCE, given=2)


class _Directions(NamedTuple):
    """Each is indexed by window (local, near, far) and level, and then holds a map."""

    contrast: Array
    lines: Array
    """Complex: it turns twice as fast as the ground, and is strong where edges are parallel."""
    corners: Array
    """Likewise, but four times as fast: strong where edges are parallel or at right angles."""


def _describe(plane: Array, levels: int) -> Array:
    grid, pyramid = _grid(plane), [plane]
    for _ in range(levels - 1):
        pyramid.append(downsample(pyramid[-1]))
    finest = Derivatives(*smooth(derivatives(plane), grid, _LOCAL))
    coarser = (smooth(derivatives(each)[:_OF_THE_GRADIENT], grid, _LOCAL) for each in pyramid[1:])
    directions = _directions(np.stack([finest[:_OF_THE_GRADIENT], *coarser], axis=1), grid)
    outlines, outline_strength = _outlines(np.log(directions.contrast[0]))
    invariants = _invariants(smooth(plane, grid, _LOCAL), finest, directions, outline_strength[0])
    return np.hstack(
        [
            log_moments(invariants, _LEAST_VARIANCE),
            _harmonics(np.concatenate([*directions.lines, outlines])),
            _harmonics(np.concatenate(directions.corners[:2])),
        ]
    )


def _directions(gradients: Array, grid: tuple[int, ...]) -> _Directions:
    """From the local means of the gradient's maps at each level."""
    windows = [gradients, smooth(gradients, grid, _NEAR), smooth(gradients, grid, _FAR)]
    contrast, cos2, sin2, cos4, sin4 = np.stack(windows, axis=1)
    return _Directions(contrast, 4 * (cos2 + 1j * sin2) / contrast, 4 * (cos4 + 1j * sin4) / contrast)


def _invariants(brightness: Array, finest: Derivatives, directions: _Directions, outlines: Array) -> Array:
    """The factors give each map a spread near 1 on ordinary ground."""
    contrast, lines, corners = (each[:, 0] for each in directions)  # at the finest level
    main_line = np.sum(lines[0] * contrast[0]) / contrast[0].sum()
    surroundings = smooth(brightness, brightness.shape, _FAR)
    return np.array(
        [
            *np.log(contrast),
            4 * (np.log(contrast[0]) - finest.log_slope),  # how sparse the edges are
            3 * finest.blob,
            3 * finest.bend,
            6 * finest.twist,
            *np.abs(lines),
            np.abs(corners[0]),
            0.375 * (lines[0] * main_line.conjugate()).real,  # how well they follow the tile's main direction
            np.log(outlines),
            brightness / 40,
            (brightness - surroundings) / (2 * directions.contrast[2, 1]),
        ]
    )


def _outlines(log_contrast: Array) -> tuple[Array, Array]:
    """The direction and strength of changes in contrast, which follow rows of cars, boats or trees."""
    down, across = np.gradient(log_contrast, axis=(1, 2))
    slope = np.sqrt(down**2 + across**2) + 0.03
    maps = np.stack([slope, (across**2 - down**2) / slope, 2 * across * down / slope])
    strength, real, imaginary = smooth(maps, slope.shape[1:], _NEAR)
    return 4 * (real + 1j * imaginary) / strength, strength


def _harmonics(maps: Array) -> Array:
    """Only the real part of their covariance is kept, since mirroring negates the other."""
    return log_products(maps.view(np.float32), _LEAST_VARIANCE)


def _grid(plane: Array) -> tuple[int, ...]:
    return tuple(max(side // _CELL, 2) for side in plane.shape[-2:])
