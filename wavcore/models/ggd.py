"""The generalised Gaussian, with density proportional to exp(-(|x| / alpha) ** beta).

After Do and Vetterli (2002). A signature holds (alpha, beta) for each detail band.
"""

import math

import numpy as np

from wavcore.kernels import Array, inner, kernel
from wavcore.models.gengamma import Family
from wavcore.models.histogram import BINS, count_magnitudes, log_mean_power, newton_step
from wavcore.transforms import Subbands

MIN_BETA, MAX_BETA = 0.1, 10.0
FLAT_ALPHA = 1e-6

divergences = Family(np.reciprocal, MIN_BETA, MAX_BETA).divergences


def fit(view: Subbands, floor: float = 0.0) -> Array:
    """Maximum-likelihood (alpha, beta); a flat band gets a very narrow Gaussian.

    Magnitudes below `floor` count as `floor`. Exact zeros otherwise drive beta to its lower bound.
    """
    values = np.maximum(np.abs(view.values), floor) if floor else view.values
    signatures = np.empty((len(view.values), len(view.shapes) - 1, 2), np.float32)
    _fit(np.ascontiguousarray(values, np.float32), view.starts, signatures)
    return signatures


@kernel
def _fit(values: Array, starts: Array, signatures: Array) -> None:
    counts = np.zeros(BINS, np.int32)
    for tile in range(len(values)):
        for band in range(signatures.shape[1]):
            samples = values[tile, starts[band] : starts[band + 1]]
            start, stop = count_magnitudes(samples, counts)
            alpha, beta = _solve(counts, start, stop, len(samples))
            signatures[tile, band, 0], signatures[tile, band, 1] = alpha, beta
            counts[start:stop].fill(0)


@inner
def _solve(counts: Array, start: int, stop: int, total: int) -> tuple[float, float]:
    if start >= stop:
        return FLAT_ALPHA, 2.0
    log_m2 = log_mean_power(counts, start, stop, total, 2.0)[0]
    if log_m2 < 2 * math.log(FLAT_ALPHA):
        return FLAT_ALPHA, 2.0
    # Start near the moment estimate: ln(m2 / m1**2) is close to 0.21 + 0.49 / beta.
    spread = log_m2 - 2 * log_mean_power(counts, start, stop, total, 1.0)[0]
    beta, low, high = max(0.49 / max(spread - 0.21, 0.1), MIN_BETA), MIN_BETA, MAX_BETA
    for _ in range(40):
        log_mean, first, second = log_mean_power(counts, start, stop, total, beta)
        digamma, trigamma = _polygammas(1 / beta)
        shared = digamma + math.log(beta) + log_mean
        score = 1 + shared / beta - first
        slope = (1 - shared - trigamma / beta) / beta**2 + first / beta - second
        previous = beta
        beta, low, high = newton_step(beta, score, slope, low, high)
        if abs(beta - previous) < 1e-4 * beta:
            break
    log_alpha = (math.log(beta) + log_mean + first * (beta - previous)) / beta
    return math.exp(max(log_alpha, -80.0)), beta  # nearly all zeros would underflow float32


@inner
def _polygammas(x: float) -> tuple[float, float]:
    """Digamma and trigamma, by recurrence up to where their asymptotic series hold."""
    digamma = trigamma = 0.0
    while x < 6:
        digamma, trigamma, x = digamma - 1 / x, trigamma + 1 / x**2, x + 1
    r = 1 / x**2
    digamma += math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r / 252))
    return digamma, trigamma + 1 / x + r / 2 + r / x * (1 / 6 - r * (1 / 30 - r / 42))
