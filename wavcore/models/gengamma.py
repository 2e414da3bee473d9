"""KL divergence between generalised gamma laws, the one formula behind the GGD and Weibull KLDs.

The density is proportional to x**(k * power - 1) * exp(-(x / scale)**power). The magnitude of a GGD
sample has k = 1 / power, and a Weibull law has k = 1. The divergence splits into a part that is
linear in features of the item, which is a matrix product, and the item's moment of the query's power.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, psi

from wavcore.kernels import MAX_EXPONENT, Array, exp32, inner, kernel

_KNOTS = 160
_CHUNK = 256  # items whose table stays in cache while every query reads it
_FEW = 4  # up to this many items or queries, evaluating the gamma function beats building tables
_NO_FACTORS = np.empty((0, 0), np.float32)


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
        (scale1, power1), (scale2, power2) = (
            np.moveaxis(p, 2, 0).astype(float, "C") for p in (items, queries)
        )
        log1, log2, k1, k2 = np.log(scale1), np.log(scale2), self.k(power1), self.k(power2)

        mean_log = log1 + psi(k1) / power1
        own = (_log_normaliser(log1, power1, k1) + k1 * power1 * mean_log - k1).sum(axis=1)
        cross = _log_normaliser(log2, power2, k2).sum(axis=1)
        item_features = np.column_stack([mean_log, own, np.ones_like(own)])
        total = np.column_stack([-k2 * power2, np.ones_like(cross), -cross]) @ item_features.T

        if are_few(items, queries):
            exponents = power2[:, None] * (log1 - log2[:, None]) + self._log_moment(power1, power2[:, None])
            exponents += log_factors[..., None] if log_factors.size else 0
            total += np.exp(np.minimum(exponents, MAX_EXPONENT)).sum(axis=2)
        else:
            own_laws, others = (log1, *self.cubic(power1)), (log2, power2, *self.cubic(power2))
            _add_moments(self._table, *own_laws, *others, log_factors, total)
        return total

    def _log_moment(self, power: Array, order: Array) -> Array:
        """ln E[x**order] at unit scale."""
        k = self.k(power)
        return gammaln(k + order / power) - gammaln(k)

    @property
    def _knot_spacing(self) -> float:
        return np.log(self.max_power / self.min_power) / (_KNOTS - 3)

    @property
    def knots(self) -> Array:
        """The powers at which tables are made."""
        return self.min_power * np.exp(self._knot_spacing * np.arange(-1, _KNOTS - 1))

    @cached_property
    def _table(self) -> Array:
        return self._log_moment(self.knots[None, :], self.knots[:, None])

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


def _log_normaliser(log_scale: Array, power: Array, k: Array) -> Array:
    return np.log(power) - gammaln(k) - k * power * log_scale


@kernel
def _add_moments(
    table: Array,
    item_logs: Array,
    item_knots: Array,
    item_weights: Array,
    query_logs: Array,
    query_powers: Array,
    query_knots: Array,
    query_weights: Array,
    log_factors: Array,
    total: Array,
) -> None:
    """Add E[(x / query scale) ** query power] under each item, interpolating in both powers."""
    moments = np.zeros((_KNOTS, _CHUNK), np.float32)
    logs = np.zeros(_CHUNK, np.float32)
    sums, factors = np.empty((len(total), _CHUNK), np.float32), np.zeros(_CHUNK, np.float32)
    for start in range(0, len(item_logs), _CHUNK):
        count = min(_CHUNK, len(item_logs) - start)
        sums.fill(0)
        for band in range(item_logs.shape[1]):
            first, last = _KNOTS, 0
            for query in range(len(total)):
                first, last = min(first, query_knots[query, band]), max(last, query_knots[query, band])
            for i in range(count):
                logs[i] = item_logs[start + i, band]
                at, w = np.uintp(item_knots[start + i, band]), item_weights[start + i, band]
                for knot in range(first, last + 4):
                    row = table[knot, at:]
                    moments[knot, i] = w[0] * row[0] + w[1] * row[1] + w[2] * row[2] + w[3] * row[3]
            for query in range(len(total)):
                log, power = query_logs[query, band], query_powers[query, band]
                rows = moments[query_knots[query, band] :]
                if len(log_factors):
                    source = log_factors[query, start:]
                    for i in range(count):
                        factors[i] = source[i]
                _add_query(rows, query_weights[query, band], logs, log, power, factors, sums[query])
        for query in range(len(total)):
            target = total[query, start:]
            for i in range(count):
                target[i] += sums[query, i]


@inner
def _add_query(
    rows: Array, weights: Array, logs: Array, log: float, power: float, factors: Array, sums: Array
) -> None:
    f32 = np.float32
    w0, w1, w2, w3 = f32(weights[0]), f32(weights[1]), f32(weights[2]), f32(weights[3])
    for i in range(_CHUNK):
        moment = w0 * rows[0, i] + w1 * rows[1, i] + w2 * rows[2, i] + w3 * rows[3, i]
        sums[i] += exp32(moment + factors[i] + f32(power) * (logs[i] - f32(log)))
