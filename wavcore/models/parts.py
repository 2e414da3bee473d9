"""The small parts of a tile, each described on its own, so that a small object is not lost in the rest.

A part is a window a quarter as wide as a tile. Its features depend neither on how it is turned, nor on
the contrast of what lies around it.
"""

from functools import lru_cache

import numpy as np

from wavcore.kernels import Array
from wavcore.models.fields import Fields, Scalars

ACROSS = 7
"""Windows each way in a tile. They overlap by half."""
SHARE = 2 / (ACROSS + 1)
"""Of the tile's side, for a window."""

_AT = Scalars(*range(len(Scalars._fields)))
_CONTRASTS = [_AT.contrast, _AT.coarse, _AT.coarsest]
_FIRST, _SECOND = np.transpose(
    [
        *((_AT.brightness, other) for other in (_AT.contrast, _AT.blob)),
        *((_AT.contrast, each) for each in (_AT.sparsity, _AT.spottiness, _AT.coarse, _AT.outline)),
        *((_AT.parallel, other) for other in (_AT.contrast, _AT.square)),
        (_AT.coarse, _AT.coarsest),
        (_AT.blob, _AT.coarse_blob),
    ]
)
_RIDGE = 0.1


def parts(fields: Fields, shares: tuple[float, float] = (SHARE, SHARE)) -> Array:
    """A row for each window. `shares` are its height and width, as shares of the picture's."""
    scalars, spins = fields
    rows, columns = (_windows(side, share) for side, share in zip(scalars.shape[1:], shares, strict=True))

    def means_of(maps: Array) -> Array:
        return (
            rows @ (maps.reshape(-1, maps.shape[-1]) @ columns.T).reshape(len(maps), -1, len(columns))
        ).reshape(len(maps), -1)

    means = means_of(scalars)
    spreads = np.sqrt((means_of(scalars**2) - means**2).clip(0) + 0.01)
    covariances = means_of(scalars[_FIRST] * scalars[_SECOND]) - means[_FIRST] * means[_SECOND]
    correlations = covariances / (spreads[_FIRST] * spreads[_SECOND])
    means[_CONTRASTS] -= np.log(spreads[_AT.brightness])
    directions = np.hypot(means_of(spins[1:, 0]), means_of(spins[1:, 1])) ** 0.5
    return np.vstack([means[_AT.contrast :], np.log(spreads[_AT.contrast :]), correlations, directions]).T


class PartMetric:
    """Learned from some tiles' parts: it discounts the ways in which overlapping windows differ."""

    def __init__(self, sample: Array) -> None:
        size = sample.shape[2]
        self._mean, spreads = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + 1e-3
        steps = np.diff((sample / spreads).reshape(-1, ACROSS, size), axis=1).reshape(-1, size)
        values, axes = np.linalg.eigh(steps.T @ steps / len(steps))
        self._axes = axes / np.sqrt(values.clip(0) + _RIDGE * values.mean() + 1e-6) / spreads[:, None]

    def distances(self, tiles: Array, query: Array) -> Array:
        """For each tile, the mean over the query's parts of the distance to the tile's nearest part."""
        likeness = self._units(tiles.reshape(-1, tiles.shape[2])) @ self._units(query).T
        return (2 - 2 * likeness.reshape(len(tiles), -1, len(query)).max(axis=1).mean(axis=1)).clip(0)

    def _units(self, rows: Array) -> Array:
        vectors = (rows.astype(np.float32) - self._mean) @ self._axes
        return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)[:, None]


@lru_cache(16)
def _windows(samples: int, share: float) -> Array:
    """A row of weights for each. A picture narrower than a window has one."""
    width = min(share, 1) * samples
    starts = np.linspace(0, samples - width, round(2 * (samples - width) / width) + 1)
    within = ((np.arange(samples) + 0.5 - starts[:, None]) / width).clip(0, 1)
    weights = np.abs(np.sin(np.pi * within)) ** 0.7 + 1e-9
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
