"""Scores from 0 to 1, on a scale that the archive's own distances set. No labels are used."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wavcore.kernels import Array

_NEAREST_SHARE = 0.02
_UNRELATED = 0.05
_LEAST_CONTRAST = 1.5


@dataclass(frozen=True)
class Calibration:
    """A score is 1 at no distance, 0.5 at `near` and 0.05 at `far`. Its log odds follow the log distance."""

    near: float
    """How far a typical tile is from the nearest fiftieth of the archive."""
    far: float
    """And from a tile drawn at random."""

    @classmethod
    def of(cls, between: Array) -> Self:
        """From the distances between some tiles. Duplicates do not count."""
        rows = [row[row > 1e-4 * row.mean()] for row in between]
        usual = [np.quantile(row, [_NEAREST_SHARE, 0.5]) for row in rows if len(row)]
        near, far = np.median(usual, axis=0).tolist() if usual else (1.0, 1.0)
        return cls(min(near, far / _LEAST_CONTRAST), far)

    def scores(self, distances: Array) -> Array:
        with np.errstate(over="ignore"):
            return 1 / (1 + (distances.astype(float) / self.near) ** self._steepness)

    def distances(self, log_odds: Array) -> Array:
        """Those whose scores have these odds."""
        return (self.near * np.exp(-log_odds / self._steepness)).astype(np.float32)

    @property
    def _steepness(self) -> float:
        return float(np.log(1 / _UNRELATED - 1) / np.log(self.far / self.near))
