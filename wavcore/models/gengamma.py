"""KL divergence between generalised gamma laws, the one formula behind the GGD and Weibull KLDs.

The density is proportional to x**(k * power - 1) * exp(-(x / scale)**power). The magnitude of a GGD
sample has k = 1 / power, and a Weibull law has k = 1. The divergence splits into a part of each law
alone, a matrix product, and the item's moment of the query's power.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, psi

from wavcore.kernels import MAX_EXPONENT, Array, aligned_zeros, bounded, inner, kernel, power_of_two

_KNOTS = 192
_CHUNK = 128  # items whose table stays in cache while every query reads it
_FEW = 4  # up to this many items or queries, evaluating the gamma function beats building tables
_NEAR = 8e-4  # of the size of its parts: in float32, a smaller divergence would be off by over 1e-4 of itself
_LEAST_SIZE = 3.8  # for a band
_NEAR_AT_ONCE = 1 << 12
_LN2 = math.log(2)
_NO_FACTORS = np.empty((0, 0), np.float32)


class _Laws:
    """Arrays of shape (count, bands), and each law's own parts of a divergence, summed over bands."""

    def __init__(self, signatures: Array, k: Callable[[Array], Array]) -> None:
        scale, self.power = np.moveaxis(signatures, 2, 0).astype(float, "C")
        self.log_scale, self.k = np.log(scale), k(self.power)
        self.log_gamma = gammaln(self.k)
        self.slope = (self.k * self.power - 1).round(14)
        """Of the log density in ln x, near 0. A GGD has none."""
        self.as_query = (np.log(self.power) - self.log_gamma - (self.slope + 1) * self.log_scale).sum(axis=1)

    @cached_property
    def mean_log(self) -> Array:
        return self.log_scale + psi(self.k) / self.power

    @cached_property
    def as_item(self) -> Array:
        return self.as_query + ((self.slope * self.mean_log if self.slope.any() else 0) - self.k).sum(axis=1)


@dataclass(frozen=True)
class Family:
    """The laws whose `k` is a given function of their power."""

    k: Callable[[Array], Array]
    min_power: float
    max_power: float

    def divergences(self, items: Array, queries: Array, log_factors: Array = _NO_FACTORS) -> Array:
        """KL(item || query) summed over bands, from arrays (count, bands, 2) of scale and power.

        `log_factors` are added to the logarithm of the moment, and have the shape of the result.
        """
        own, others = _Laws(items, self.k), _Laws(queries, self.k)
        sloped = others.slope.any()

        def exactly(query: Array, item: Array) -> Array:
            order = others.power[query]
            exponents = order * (own.log_scale[item] - others.log_scale[query]) - own.log_gamma[item]
            exponents += gammaln(own.k[item] + order / own.power[item])
            exponents += log_factors[query, item][..., None] if log_factors.size else 0
            shared = np.exp(np.minimum(exponents, MAX_EXPONENT))
            if sloped:
                shared -= others.slope[query] * own.mean_log[item]
            return own.as_item[item] - others.as_query[query] + shared.sum(axis=-1)

        if are_few(items, queries):
            return exactly(*np.ogrid[: len(queries), : len(items)])
        total = np.empty((len(queries), len(items)), np.float32)
        _tabulated(
            self._table,
            self._by_band(own, own.as_item),
            self._by_band(others, others.as_query),
            log_factors,
            total,
        )
        if sloped:
            total -= others.slope @ own.mean_log.T
        if items.shape[1] > 1:  # a lone band is only a part of some other sum
            sizes = (others.k**1.75 + np.abs(others.log_scale)).sum(axis=1).clip(_LEAST_SIZE * items.shape[1])
            near = np.flatnonzero(total < (_NEAR * sizes[:, None]).astype(np.float32))
            for pairs in np.array_split(near, len(near) // _NEAR_AT_ONCE + 1):
                total.ravel()[pairs] = exactly(*np.divmod(pairs, len(items)))
        return total

    def _by_band(self, laws: _Laws, part: Array) -> tuple[Array, ...]:
        """For the kernel: a row for each band, and logarithms in base 2."""
        return part, *map(
            np.ascontiguousarray, (laws.log_scale.T / _LN2, laws.power.T, *self.cubic(laws.power.T))
        )

    @property
    def _knot_spacing(self) -> float:
        return np.log(self.max_power / self.min_power) / (_KNOTS - 3)

    @property
    def knots(self) -> Array:
        """The powers at which tables are made."""
        return self.min_power * np.exp(self._knot_spacing * np.arange(-1, _KNOTS - 1))

    @cached_property
    def _table(self) -> Array:
        """log2 E[x**order] at unit scale, with a row for each power and a column for each order."""
        power = self.knots[:, None]
        return (gammaln(self.k(power) + self.knots / power) - gammaln(self.k(power))) / _LN2

    def cubic(self, power: Array) -> tuple[Array, Array]:
        """The first of the four knots round each power, and their Lagrange weights."""
        position = np.log(power / self.min_power) / self._knot_spacing
        first = position.astype(np.intp).clip(0, _KNOTS - 4)
        t = position - first
        a, b, c, d = t + 1, t, t - 1, t - 2
        return first, np.stack([-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6], axis=-1)


def are_few(items: Array, queries: Array) -> bool:
    """Whether to evaluate their divergences in closed form."""
    return min(len(items), len(queries)) <= _FEW


@kernel
def _tabulated(
    table: Array, own: tuple[Array, ...], others: tuple[Array, ...], log_factors: Array, total: Array
) -> None:
    """Each law's own part, and the item's E[(x / query scale) ** query power] interpolated in both powers."""
    as_items, item_logs, _, item_knots, item_weights = own
    as_queries, query_logs, query_powers, query_knots, query_weights = others
    f32, (bands, items) = np.float32, item_logs.shape
    moments, column = aligned_zeros((_KNOTS, _CHUNK + 16)), np.empty(_KNOTS, f32)
    logs, exponents = aligned_zeros((_CHUNK,)), aligned_zeros((_CHUNK,))
    sums = aligned_zeros((len(total), _CHUNK))
    for start in range(0, items, _CHUNK):
        count = min(_CHUNK, items - start)
        sums.fill(-bands)  # the moments of near laws are about 1, and small sums round less
        for band in range(bands):
            first, last = query_knots[band].min(), query_knots[band].max() + 4
            for i in range(count):
                logs[i] = item_logs[band, start + i]
                _interpolate(
                    table[item_knots[band, start + i] :],
                    first,
                    item_weights[band, start + i],
                    column[: last - first],
                )
                for knot in range(last - first):
                    moments[knot, i] = column[knot]
            for query in range(len(total)):
                rows, weights = moments[query_knots[band, query] - first :], query_weights[band, query]
                w0, w1, w2, w3 = f32(weights[0]), f32(weights[1]), f32(weights[2]), f32(weights[3])
                log, power, row = f32(query_logs[band, query]), f32(query_powers[band, query]), sums[query]
                # As one loop, these would wait on their own long chain.
                for i in range(_CHUNK):
                    inmost = w3 * rows[3, i] + power * (logs[i] - log)
                    exponents[i] = bounded(w0 * rows[0, i] + (w1 * rows[1, i] + (w2 * rows[2, i] + inmost)))
                for i in range(count if len(log_factors) else 0):
                    exponents[i] = bounded(
                        exponents[i] + log_factors[query, np.uintp(start + i)] * f32(1 / _LN2)
                    )
                for i in range(_CHUNK):
                    row[i] += power_of_two(exponents[i])
        for query in range(len(total)):
            target, parts, other = total[query, start:], as_items[start:], as_queries[query] - bands
            for i in range(count):
                target[i] = parts[i] - other + sums[query, i]


@inner
def _interpolate(rows: Array, first: int, weights: Array, values: Array) -> None:
    a, b, c, d = rows[0, first:], rows[1, first:], rows[2, first:], rows[3, first:]
    w0, w1, w2, w3 = weights[0], weights[1], weights[2], weights[3]
    for i in range(len(values)):
        values[i] = w0 * a[i] + w1 * b[i] + w2 * c[i] + w3 * d[i]
