"""Tiles brought to one brightness and contrast, so that a sensor's gain and offset do not show."""

import numpy as np

from wavcore.kernels import Array

_MIDDLE, _SPAN = 128, 160  # the grey levels of an ordinary 8-bit tile
_STRONGEST_HUE = 64
_ROUNDING = 2.0**-14  # of a tile's brightness: what its stored coefficients may be off by


def usual_range(pixels: Array) -> tuple[float, float]:
    """The 1st and 99th percentiles of some pixels, which a few odd ones cannot move."""
    values = pixels.ravel()
    low, high = len(values) // 100, len(values) - 1 - len(values) // 100
    ordered = np.sort(values)  # vectorised, unlike a partition at two places
    return float(ordered[low]), float(ordered[high])


def standard_grey(tiles: Array) -> Array:
    """Each tile with its usual range at 48 to 208, and cut off at half that range further out."""
    standard = np.empty(tiles.shape, np.float32)
    for tile, target in zip(tiles, standard, strict=True):
        middle, spread = _tone(tile)
        np.clip(tile - np.float32(middle), -spread, spread, out=target)
        target *= spread and _SPAN / spread
        target += _MIDDLE
    return standard


def standard_colour(tiles: Array, differences: Array) -> Array:
    """Colour differences of shape (tiles, 2, height, width), at the gain that their grey tiles get.

    The mean hue levels off, or that of calm water would outweigh everything else.
    """
    standard = np.empty(differences.shape, np.float32)
    for tile, planes, target in zip(tiles, differences, standard, strict=True):
        spread, hue = _tone(tile)[1], planes.mean(axis=(1, 2), keepdims=True)
        np.clip(planes - hue, -spread, spread, out=target)
        target *= spread and _SPAN / spread
        target += hue / (np.hypot(np.linalg.norm(hue) / _STRONGEST_HUE, spread / _SPAN) or 1)
    return standard


def _tone(tile: Array) -> tuple[float, float]:
    """The middle and the width of its range. A tile that is flat but for a speck takes the speck's."""
    low, high = usual_range(tile[::2, ::2])
    if _is_flat(low, high):
        low, high = float(tile.min()), float(tile.max())
    return (low + high) / 2, 0.0 if _is_flat(low, high) else high - low


def _is_flat(low: float, high: float) -> bool:
    return high - low <= _ROUNDING * max(abs(low), abs(high))
