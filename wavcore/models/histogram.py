"""Maximum likelihood for the shape of a GGD or a Weibull law, from a histogram of magnitudes.

Bins are indexed by the top bits of each float32, 64 to an octave, so filling them takes no
logarithm and each Newton step visits about a thousand bins instead of every sample. Bins are centred
on round floats, which keeps small integers exact.
"""

import math

import numpy as np

from wavcore.kernels import Array, exp32, inner, kernel, log32

_SHIFT = 17
BINS = 2 ** (31 - _SHIFT) + 1
_CENTRES = (np.arange(BINS, dtype=np.int64).clip(1, 0x7F7FFFFF >> _SHIFT) << _SHIFT).astype(np.int32)
_LOG_CENTRES = np.log(_CENTRES.view(np.float32), dtype=np.float64).astype(np.float32)


@inner
def count_magnitudes(samples: Array, counts: Array) -> tuple[int, int]:
    """Add float32 samples to `counts`; returns the span of bins they reach. Bin 0 holds the zeros."""
    lowest, highest = np.uint32(BINS), np.uint32(0)
    for i in range(len(samples)):
        index = _bin(samples[i])
        lowest, highest = min(lowest, np.uint32(index - 1)), max(highest, index)
    for i in range(len(samples)):
        counts[_bin(samples[i])] += 1
    return int(np.int64(lowest)) + 1, int(np.int64(highest)) + 1


@inner
def _bin(sample: np.float32) -> np.uint32:
    magnitude = np.uint32(np.float32(sample).view(np.uint32) & 0x7FFFFFFF)
    # Ties go to the even bin. Rounded coefficients have many, and would all be taken as larger.
    half = np.uint32((1 << (_SHIFT - 1)) - 1 + (magnitude >> _SHIFT & 1))
    return np.uint32(np.uint32(magnitude + half) >> _SHIFT)


@kernel
def log_mean_power(
    counts: Array, start: int, stop: int, total: int, power: float
) -> tuple[float, float, float]:
    """ln mean(x**power) over `total` samples, and its first two derivatives in `power`."""
    weights, logs, top = counts[start:stop], _LOG_CENTRES[start:stop], _LOG_CENTRES[stop - 1]
    s0 = s1 = s2 = 0.0
    for i in range(len(weights)):
        log = logs[i] - top
        term = np.float64(np.float32(weights[i]) * exp32(np.float32(power) * log))
        s0, s1, s2 = s0 + term, s1 + term * log, s2 + term * log * log
    return power * top + math.log(s0 / total), top + s1 / s0, s2 / s0 - (s1 / s0) ** 2


@kernel
def exact_log_mean_power(samples: Array, stop: int, power: float) -> tuple[float, float, float]:
    """The same from the samples themselves, whose bins end at `stop`."""
    f32, top = np.float32, _LOG_CENTRES[stop - 1]
    s0 = s1 = s2 = f32(0)
    for i in range(len(samples)):
        log = log32(max(abs(samples[i]), f32(1e-37))) - top
        term = exp32(f32(power) * log) * f32(samples[i] != 0)
        s0, s1, s2 = s0 + term, s1 + term * log, s2 + term * log * log
    mean = np.float64(s1) / s0
    return power * top + math.log(np.float64(s0) / len(samples)), top + mean, s2 / s0 - mean**2


@inner
def newton_step(
    shape: float, score: float, slope: float, low: float, high: float
) -> tuple[float, float, float]:
    """Move `shape` up the likelihood within [low, high]; returns it with the narrowed bracket.

    Where the score has no root, the steps end at the bound to which the likelihood rises.
    """
    low, high = (shape, high) if score > 0 else (low, shape)
    proposal = shape - score / slope if slope < 0 else (high if score > 0 else low)
    proposal = min(max(proposal, shape / 2), shape * 2)
    if not low <= proposal <= high:
        proposal = math.sqrt(low * high)
    return proposal, low, high
