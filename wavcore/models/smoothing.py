"""Local means of a stack of maps, as two matrix products."""

from functools import lru_cache

import numpy as np

from wavcore.kernels import Array


def smooth(maps: Array, grid: tuple[int, ...], width: float) -> Array:
    """Means over a Gaussian window at each cell of a grid. `width` is its deviation, in cells."""
    return _windows(maps.shape[-2], grid[0], width) @ maps @ _windows(maps.shape[-1], grid[1], width).T


@lru_cache(64)
def _windows(samples: int, cells: int, width: float) -> Array:
    offsets = ((np.arange(samples) + 0.5) * cells / samples - (np.arange(cells)[:, None] + 0.5)) / width
    weights = np.exp(-0.5 * offsets**2) * (np.abs(offsets) < 4.9)  # tails would be slow denormals
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
