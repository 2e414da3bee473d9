"""Sharing a budget of bits among subbands (Shoham and Gersho 1988)."""

import numpy as np

from wavcore.kernels import Array, inner, kernel


@kernel
def allocate(bits: Array, errors: Array, budget: float) -> Array:
    """For each band's row of candidates, the column that together give the least error within the budget.

    Each band minimises error + m x bits, for the least m that is affordable. What is left then buys the
    single changes that save most per bit.
    """
    chosen, low, high = np.zeros(len(bits), np.int64), -60.0, 100.0
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (low, middle) if _choose(bits, errors, 2.0**middle, chosen) <= budget else (middle, high)
    spare = budget - _choose(bits, errors, 2.0**high, chosen)
    while True:
        best, best_band, best_column = 0.0, -1, 0
        for band, now in enumerate(chosen):
            for column in range(bits.shape[1]):
                more, saved = bits[band, column] - bits[band, now], errors[band, now] - errors[band, column]
                if more <= spare and saved > best * max(more, 1e-6):
                    best, best_band, best_column = saved / max(more, 1e-6), band, column
        if best_band < 0:
            return chosen
        spare -= bits[best_band, best_column] - bits[best_band, chosen[best_band]]
        chosen[best_band] = best_column


@inner
def _choose(bits: Array, errors: Array, multiplier: float, chosen: Array) -> float:
    total = 0.0
    for band in range(len(bits)):
        best, least = 0, errors[band, 0]
        for column in range(1, bits.shape[1]):
            cost = errors[band, column] + multiplier * bits[band, column]
            if cost < least:
                best, least = column, cost
        chosen[band], total = best, total + bits[band, best]
    return total
