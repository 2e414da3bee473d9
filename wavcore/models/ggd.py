"""The generalised Gaussian, with density proportional to exp(-(|x| / alpha) ** beta).

After Do and Vetterli (2002). A signature holds (alpha, beta) for each detail band.
"""

import math

import numpy as np
from scipy.special import gammaincc, gammaln

from wavcore.errors import look_up
from wavcore.kernels import Array, inner, kernel
from wavcore.models.gengamma import Family
from wavcore.models.histogram import BINS, count_magnitudes, exact_log_mean_power, log_mean_power, newton_step
from wavcore.transforms import Subbands

MIN_BETA, MAX_BETA = 0.1, 10.0
FLAT_ALPHA = 1e-6
FAMILY = Family(np.reciprocal, MIN_BETA, MAX_BETA)

_BETAS = np.geomspace(MIN_BETA, MAX_BETA, 2048)
_STEPS_PER_DEVIATION = 16
_TOO_FEW_FOR_BINS = 4096

divergences = FAMILY.divergences


def fit(view: Subbands, floor: float = 0.0, estimator: str = "ml") -> Array:
    """(alpha, beta) by one of `ESTIMATORS`; a flat band gets a very narrow Gaussian.

    Magnitudes below `floor` count as `floor`. Exact zeros otherwise drive beta to its lower bound.
    """
    values = np.ascontiguousarray(view.values, np.float32)
    details = Subbands(_floored(values, np.float32(floor)) if floor else values, view.shapes)
    return look_up("GGD estimator", estimator, ESTIMATORS)(details).astype(np.float32, copy=False)


def fit_every_band(view: Subbands) -> Array:
    """By maximum likelihood, with the last band too."""
    return fit(Subbands(view.values, np.vstack([view.shapes, (0, 0)])))


def sketch(signatures: Array) -> Array:
    """Coordinates in which the Fisher metric is nearly the identity, for the usual shapes."""
    alpha, beta = np.moveaxis(signatures, 2, 0)
    level = np.log(alpha) + (gammaln(2 / beta) - gammaln(1 / beta))  # of the mean magnitude
    return np.hstack([0.6 * level, 0.45 * np.log(beta)])


def probabilities(signature: Array, band: Array) -> Array:
    """The fitted distribution function at each coefficient."""
    alpha, beta = signature.astype(float)
    tails = gammaincc(1 / beta, (np.abs(band) / alpha) ** beta) / 2
    return np.where(band > 0, 1 - tails, tails)


def from_moments(mean: Array, square: Array) -> Array:
    """The laws whose magnitudes have this mean and mean square."""
    mean, square = np.maximum(mean, 1e-30), np.maximum(square, 1e-60)
    spreads = gammaln(1 / _BETAS) + gammaln(3 / _BETAS) - 2 * gammaln(2 / _BETAS)
    beta = np.interp(np.log(mean**2 / square), -spreads, _BETAS)
    return _laws(mean * np.exp(gammaln(1 / beta) - gammaln(2 / beta)), beta, square)


def _by_likelihood(view: Subbands) -> Array:
    signatures = np.empty((len(view.values), len(view.shapes) - 1, 2), np.float32)
    _fit(view.values, view.starts, signatures)
    return signatures


def _by_moments(view: Subbands) -> Array:
    return from_moments(*_moments(view))


def _by_entropy(view: Subbands) -> Array:
    """The entropy at unit variance peaks with the Gaussian, so beta comes out as 2 at most."""
    square = _moments(view)[1]
    steps = np.sqrt(np.maximum(square, 1e-30)) / _STEPS_PER_DEVIATION
    entropies = np.empty(steps.shape)
    for number, band in enumerate(view.bands[:-1]):
        for tile, values in enumerate(band):
            indices = np.rint(values.ravel() / np.float32(steps[tile, number])).astype(np.intp)
            shares = np.bincount(indices - indices.min()) / len(indices)
            entropies[tile, number] = -shares @ np.log(np.maximum(shares, 1e-30))
    betas = _BETAS[_BETAS <= 2]
    known = np.log(2 / betas) + 1.5 * gammaln(1 / betas) - 0.5 * gammaln(3 / betas) + 1 / betas
    beta = np.interp(entropies - np.log(_STEPS_PER_DEVIATION), known, betas)
    return _laws(np.sqrt(square * np.exp(gammaln(1 / beta) - gammaln(3 / beta))), beta, square)


def _as_laplace(view: Subbands) -> Array:
    mean, square = _moments(view)
    return _laws(mean, np.ones_like(mean), square)


ESTIMATORS = {"ml": _by_likelihood, "moments": _by_moments, "entropy": _by_entropy, "laplace": _as_laplace}


def _moments(view: Subbands) -> Array:
    magnitudes = [np.abs(band) for band in view.bands[:-1]]
    means = [[each.mean(axis=(1, 2), dtype=float) for each in (band, band * band)] for band in magnitudes]
    return np.moveaxis(np.array(means), 0, 2)


def _laws(alpha: Array, beta: Array, square: Array) -> Array:
    return np.where(square[..., None] < FLAT_ALPHA**2, [FLAT_ALPHA, 2], np.stack([alpha, beta], axis=-1))


@kernel
def _floored(values: Array, floor: np.float32) -> Array:
    return np.copysign(np.maximum(np.abs(values), floor), values)


@kernel
def _fit(values: Array, starts: Array, signatures: Array) -> None:
    counts = np.zeros(BINS, np.int32)
    for tile in range(len(values)):
        for band in range(signatures.shape[1]):
            samples = values[tile, starts[band] : starts[band + 1]]
            signatures[tile, band, 0], signatures[tile, band, 1] = likeliest(samples, counts)


@inner
def likeliest(samples: Array, counts: Array) -> tuple[float, float]:
    """Maximum-likelihood (alpha, beta). `counts` is an empty histogram, and stays so."""
    start, stop = count_magnitudes(samples, counts)
    law = _solve(samples, counts, start, stop)
    counts[start:stop].fill(0)
    return law


@inner
def _solve(samples: Array, counts: Array, start: int, stop: int) -> tuple[float, float]:
    if start >= stop:
        return FLAT_ALPHA, 2.0
    total = len(samples)
    log_m2 = log_mean_power(counts, start, stop, total, 2.0)[0]
    if log_m2 < 2 * math.log(FLAT_ALPHA):
        return FLAT_ALPHA, 2.0
    # Start near the moment estimate: ln(m2 / m1**2) is close to 0.21 + 0.49 / beta.
    spread = log_m2 - 2 * log_mean_power(counts, start, stop, total, 1.0)[0]
    beta, low, high = max(0.49 / max(spread - 0.21, 0.1), MIN_BETA), MIN_BETA, MAX_BETA
    for _ in range(40):
        previous = beta
        alpha, beta, low, high = _step(log_mean_power(counts, start, stop, total, beta), beta, low, high)
        if abs(beta - previous) < 1e-4 * beta:
            break
    # The bins' rounding averages out over many samples, unless a small shape magnifies it.
    if total * min(beta, 1) ** 2 <= _TOO_FEW_FOR_BINS:
        low, high = max(0.98 * beta, MIN_BETA), min(1.02 * beta, MAX_BETA)
        alpha, beta, _, _ = _step(exact_log_mean_power(samples, stop, beta), beta, low, high)
    return alpha, beta


@inner
def _step(
    means: tuple[float, float, float], beta: float, low: float, high: float
) -> tuple[float, float, float, float]:
    """From `log_mean_power` at beta to the next alpha and beta, and the bracket."""
    log_mean, first, second = means
    digamma, trigamma = _polygammas(1 / beta)
    shared = digamma + math.log(beta) + log_mean
    slope = (1 - shared - trigamma / beta) / beta**2 + first / beta - second
    better, low, high = newton_step(beta, 1 + shared / beta - first, slope, low, high)
    log_alpha = (math.log(better) + log_mean + first * (better - beta)) / better
    return math.exp(max(log_alpha, -80.0)), better, low, high  # nearly all zeros would underflow float32


@inner
def _polygammas(x: float) -> tuple[float, float]:
    """Digamma and trigamma, by recurrence up to where their asymptotic series hold."""
    digamma = trigamma = 0.0
    while x < 6:
        digamma, trigamma, x = digamma - 1 / x, trigamma + 1 / x**2, x + 1
    r = 1 / x**2
    digamma += math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r / 252))
    return digamma, trigamma + 1 / x + r / 2 + r / x * (1 / 6 - r * (1 / 30 - r / 42))
