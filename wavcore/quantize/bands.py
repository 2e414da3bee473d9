"""What every quantizer knows of a subband: its cumulative histogram, and the GGD that fits it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.special import gammainccinv, gammaln

from wavcore.kernels import Array, inner, kernel
from wavcore.models import ggd

CODES_PER_OCTAVE = 32
"""Steps, deviations and shapes are stored as whole multiples of this fraction of their base-2 logarithm."""
NOT_CODED = 32767

_FLAT = -20 * CODES_PER_OCTAVE
_TAILS = np.concatenate([np.geomspace(1e-9, 0.1, 40), 0.5 - np.geomspace(0.38, 1e-5, 56)])


def value_of(code: float) -> float:
    return float(2 ** (code / CODES_PER_OCTAVE))


class Law(NamedTuple):
    """A GGD as side information holds it."""

    deviation_code: int
    shape_code: int

    @classmethod
    def near(cls, alpha: float, beta: float) -> Self:
        deviation = np.log2(alpha) + (gammaln(3 / beta) - gammaln(1 / beta)) / np.log(4)
        flat = alpha == np.float32(ggd.FLAT_ALPHA)
        return cls(
            _FLAT if flat else round(CODES_PER_OCTAVE * deviation), round(CODES_PER_OCTAVE * np.log2(beta))
        )

    @property
    def is_flat(self) -> bool:
        return self.deviation_code <= _FLAT

    @property
    def parameters(self) -> Array:
        """Alpha and beta."""
        beta = value_of(self.shape_code)
        return np.array(
            [value_of(self.deviation_code) * np.exp((gammaln(1 / beta) - gammaln(3 / beta)) / 2), beta]
        )

    def quantiles(self) -> tuple[Array, Array]:
        """Ascending magnitudes from 0, and the probability above each, to interpolate between."""
        tails = np.append(_TAILS, 0.5)[::-1]
        return magnitude_above(self.parameters, tails), tails

    def draw_within(self, lows: Array, highs: Array, uniform: Array) -> Array:
        """A sample of the law, each value conditional on its own interval."""
        magnitudes, tails = self.quantiles()
        values, shares = np.append(-magnitudes[:0:-1], magnitudes), np.append(tails[:0:-1], 1 - tails)
        below, above = (np.interp(ends, values, shares) for ends in (lows, highs))
        return np.interp(below + uniform * (above - below), shares, values).clip(lows, highs)


def magnitude_above(parameters: Array, tails: Array) -> Array:
    """The inverse of a GGD's upper tail."""
    alpha, beta = parameters
    return alpha * gammainccinv(1 / beta, 2 * tails) ** (1 / beta)


@dataclass
class Band:
    values: Array
    law: Law
    ascending: Array
    sums: Array
    """Of the first 0, 1, 2, ... ascending values."""
    energy: float

    @classmethod
    def of(cls, values: Array, law: Law) -> Self:
        ascending = np.sort(values)
        return cls(values, law, ascending, *_accumulate(ascending))


class Quantizer(Protocol):
    """A module that quantizes one band. A setting is the code of a step, or a number of levels."""

    def costs(self, bands: list[Band], budget: float) -> tuple[Array, Array, Array]:
        """Candidate settings and, for each band and setting, the bits and the summed squared error.

        The first costs no bits. Those far beyond the `budget` of all bands may be left out.
        """

    def encode(self, band: Band, setting: int, uniform: Array) -> Array: ...

    def decode(self, indices: Array, setting: int, law: Law, uniform: Array) -> Array: ...

    def restore(self, indices: Array, setting: int, law: Law, uniform: Array) -> Array:
        """As `decode`, but distributed like the original, so that a model can be fitted to it."""


@kernel
def _accumulate(ascending: Array) -> tuple[Array, float]:
    sums, energy = np.zeros(len(ascending) + 1), 0.0
    for i in range(len(ascending)):
        value = np.float64(ascending[i])
        sums[i + 1], energy = sums[i] + value, energy + value * value
    return sums, energy


@inner
def information(count: float, total: int) -> float:
    """The bits that `count` equal symbols among `total` take."""
    return count * np.log2(total / count) if count > 0 else 0.0


def entropy_bits(indices: Array) -> float:
    """The zero-order entropy of all of them."""
    counts = np.bincount(indices.astype(np.intp) - indices.min())
    counts = counts[counts > 0]
    return float(counts @ np.log2(len(indices) / counts))
