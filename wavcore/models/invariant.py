"""The blocks of `wavcov-ri`: the same kind of ground, however it is turned or mirrored.

Derivatives give two kinds of map. Invariants, such as the gradient's magnitude, keep their value when
the ground turns. Harmonics are complex and turn two or four times as fast as it, so the covariance
among those of one order keeps its value too. Each function describes one tile, from half size down:
the finest level tells sensors apart more than ground.
"""

from functools import lru_cache

import numpy as np

from wavcore.kernels import Array, kernel, log32
from wavcore.models.covariance import log_moments, log_products
from wavcore.models.oriented import HEIGHT_GAIN
from wavcore.transforms.downsampling import downsample

_CELL = 4  # maps have a value for each square of this many half-size pixels
_LOCAL, _NEAR, _FAR = 0.6, 1.0, 2.5  # the deviations of Gaussian windows, in cells
_LEVELS = 3
_NOISE = 0.25  # a squared gradient this weak has no direction
_LEAST_VARIANCE = 0.1


def texture(grey: Array) -> Array:
    return _describe(downsample(grey), _LEVELS)


def relief(heights: Array) -> Array:
    return _describe(HEIGHT_GAIN * downsample(downsample(heights)), 2)


def colour(grey: Array, differences: Array) -> Array:
    """Hue, and where it changes, against brightness and contrast."""
    grid = _grid(differences)
    planes = downsample(np.concatenate([downsample(grey)[None], differences]))
    down, across = np.gradient(planes, axis=(1, 2))
    maps = np.stack([planes, np.sqrt(down**2 + across**2), down * down[0] + across * across[0]])
    (brightness, *hues), slopes, (energy, *shared) = _smooth(maps, grid, _LOCAL)
    contrast, *variety = np.log(slopes + 0.3)
    own = [
        *(16 * np.array(hues) / (np.abs(brightness) + 16)),
        *variety,
        *(6 * np.array(shared) / (energy + 4)),
    ]
    return log_moments(np.array([brightness / 40, contrast, *own]), _LEAST_VARIANCE, given=2)


def _describe(plane: Array, levels: int) -> Array:
    """The factors give each map a spread near 1 on ordinary ground."""
    grid = _grid(plane)
    brightness = _smooth(plane, grid, _LOCAL)
    finest = _smooth(measure(plane), grid, _LOCAL)
    gradients = [finest[:5]]
    for _ in range(levels - 1):
        plane = downsample(plane)
        gradients.append(_smooth(measure(plane)[:5], grid, _LOCAL))
    local = np.stack(gradients, axis=1)
    # By window, then level.
    contrast, *parts = np.stack([local, *(_smooth(local, grid, width) for width in (_NEAR, _FAR))], axis=1)
    lines, corners = (4 * (real + 1j * imaginary) / contrast for real, imaginary in (parts[:2], parts[2:]))
    log_contrast = np.log(contrast)
    outlines, outline_strength = _outlines(log_contrast[0])
    mean_log, blobs, bends, twists = finest[5:]
    main_line = np.sum(lines[0, 0] * contrast[0, 0]) / contrast[0, 0].sum()
    invariants = [
        *log_contrast[:, 0],
        4 * (log_contrast[0, 0] - mean_log),  # how sparse the edges are
        *(3 * blobs, 3 * bends, 6 * twists),
        *np.abs(lines[:, 0]),
        np.abs(corners[0, 0]),
        0.375 * (lines[0, 0] * main_line.conjugate()).real,
        np.log(outline_strength[0]),
        brightness / 40,
        (brightness - _smooth(brightness, grid, _FAR)) / (2 * contrast[2, 1]),
    ]
    harmonics = (_harmonics(np.concatenate(maps)) for maps in ([*lines, outlines], corners[:2]))
    return np.hstack([log_moments(np.array(invariants), _LEAST_VARIANCE), *harmonics])


def _outlines(log_contrast: Array) -> tuple[Array, Array]:
    """The direction and strength of changes in contrast, which follow rows of cars, boats or trees."""
    down, across = np.gradient(log_contrast, axis=(1, 2))
    slope = np.sqrt(down**2 + across**2) + 0.03
    maps = np.stack([slope, (across**2 - down**2) / slope, 2 * across * down / slope])
    strength, real, imaginary = _smooth(maps, slope.shape[1:], _NEAR)
    return 4 * (real + 1j * imaginary) / strength, strength


def _harmonics(maps: Array) -> Array:
    """Only the real part of their covariance is kept, since mirroring negates the other."""
    return log_products(maps.view(np.float32), _LEAST_VARIANCE)


def _grid(plane: Array) -> tuple[int, ...]:
    return tuple(max(side // _CELL, 2) for side in plane.shape[-2:])


def _smooth(maps: Array, grid: tuple[int, ...], width: float) -> Array:
    """Means over a window at each cell of a grid."""
    rows, columns = (_windows(*sides, width) for sides in zip(maps.shape[-2:], grid, strict=True))
    return rows @ maps @ columns.T


@lru_cache(64)
def _windows(samples: int, cells: int, width: float) -> Array:
    offsets = ((np.arange(samples) + 0.5) * cells / samples - (np.arange(cells)[:, None] + 0.5)) / width
    weights = np.exp(-0.5 * offsets**2) * (np.abs(offsets) < 4.9)  # tails would be slow denormals
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def measure(plane: Array) -> Array:
    """Nine maps. The gradient's magnitude; that times the cosine and sine of twice and of four times
    its angle; its logarithm; and, over the local contrast, the Laplacian and the rest of the Hessian
    along and athwart the gradient."""
    return _measure(np.pad(plane, 1, "edge"))


@kernel
def _measure(padded: Array) -> Array:
    f32, height, width = np.float32, padded.shape[0] - 2, padded.shape[1] - 2
    maps, jet = np.empty((9, height, width), f32), np.empty((7, width), f32)
    dx, dy, laplacian, plus, cross, cosine, sine = jet
    # LLVM vectorises a loop only if it writes few arrays.
    for y in range(height):
        a, b, c = padded[y], padded[y + 1], padded[y + 2]
        for x in range(width):
            dx[x] = f32(3 / 32) * (a[x + 2] - a[x] + c[x + 2] - c[x]) + f32(10 / 32) * (b[x + 2] - b[x])
            dy[x] = f32(3 / 32) * (c[x] - a[x] + c[x + 2] - a[x + 2]) + f32(10 / 32) * (c[x + 1] - a[x + 1])
        for x in range(width):
            sides, corners = a[x + 1] + c[x + 1] + b[x] + b[x + 2], a[x] + a[x + 2] + c[x] + c[x + 2]
            laplacian[x] = f32(2 / 3) * sides + f32(1 / 6) * corners - f32(10 / 3) * b[x + 1]
        for x in range(width):
            plus[x] = b[x] + b[x + 2] - a[x + 1] - c[x + 1]
            cross[x] = f32(0.5) * (a[x] + c[x + 2] - a[x + 2] - c[x])
        slope, cos2, sin2, cos4, sin4, log, blob, bend, twist = maps[:, y]
        for x in range(width):
            square = dx[x] * dx[x] + dy[x] * dy[x] + f32(_NOISE)
            slope[x] = np.sqrt(square)
            cosine[x], sine[x] = (dx[x] * dx[x] - dy[x] * dy[x]) / square, f32(2) * dx[x] * dy[x] / square
        for x in range(width):
            cos2[x], sin2[x] = slope[x] * cosine[x], slope[x] * sine[x]
        for x in range(width):
            cos4[x], sin4[x] = cos2[x] * cosine[x] - sin2[x] * sine[x], f32(2) * cos2[x] * sine[x]
        for x in range(width):
            hessian = laplacian[x] * laplacian[x] + plus[x] * plus[x] + cross[x] * cross[x]
            dx[x], log[x] = f32(1) / np.sqrt(slope[x] * slope[x] + f32(0.5) * hessian), log32(slope[x])
        for x in range(width):
            blob[x], bend[x] = laplacian[x] * dx[x], (plus[x] * cosine[x] + cross[x] * sine[x]) * dx[x]
        for x in range(width):
            twist[x] = abs(cross[x] * cosine[x] - plus[x] * sine[x]) * dx[x]
    return maps
