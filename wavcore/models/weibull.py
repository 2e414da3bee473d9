"""The Weibull law, with density (a / b) (s / b) ** (a - 1) exp(-(s / b) ** a), held as (b, a)."""

import math

import numpy as np

from wavcore.kernels import Array, inner
from wavcore.models.gengamma import Family
from wavcore.models.histogram import count_magnitudes, log_mean_power, newton_step

MIN_SHAPE, MAX_SHAPE = 0.05, 20.0

divergences = Family(np.ones_like, MIN_SHAPE, MAX_SHAPE).divergences


@inner
def fit_positive(samples: Array, counts: Array) -> tuple[float, float]:
    """Maximum-likelihood (b, a) of the non-zero samples. `counts` is an empty histogram, and stays so."""
    counts[0] = 0
    start, stop = count_magnitudes(samples, counts)
    total = len(samples) - counts[0]
    _, mean_log, variance = log_mean_power(counts, start, stop, total, 0.0)
    shape = min(math.pi / math.sqrt(6 * max(variance, 1e-9)), MAX_SHAPE)
    low, high = MIN_SHAPE, MAX_SHAPE
    for _ in range(40):
        log_mean, first, second = log_mean_power(counts, start, stop, total, shape)
        previous = shape
        shape, low, high = newton_step(shape, 1 / shape + mean_log - first, -second - shape**-2, low, high)
        if abs(shape - previous) < 1e-4 * shape:
            break
    counts[start:stop].fill(0)
    return math.exp((log_mean + first * (shape - previous)) / shape), shape
