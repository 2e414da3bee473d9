"""DPQ, the distribution-preserving quantizer: dither, then a map that gives the band's GGD back."""

from functools import partial

import numpy as np
from scipy.special import gammaincc, gammaln

from wavcore.kernels import Array
from wavcore.quantize.bands import NOT_CODED, Band, Law, magnitude_above, value_of
from wavcore.quantize.steps import step_costs

costs = partial(step_costs, dithered=True)


def encode(band: Band, setting: int, uniform: Array) -> Array:
    if setting == NOT_CODED:
        return np.zeros(len(band.values))
    return np.floor(band.values / np.float32(value_of(setting)) + uniform)


def decode(indices: Array, setting: int, law: Law, uniform: Array) -> Array:
    if setting == NOT_CODED:
        return law.draw_within(np.array(-np.inf), np.array(np.inf), uniform)
    step = value_of(setting)
    noisy = (indices - uniform + 0.5) * step
    sizes, (quantiles, tails) = np.abs(noisy), (each[::3] for each in law.quantiles())
    # The map follows the law where the step is small, and the noise where it is large.
    parts = [
        quantiles,
        step / 2 + quantiles,
        np.abs(step / 2 - quantiles),
        step * (0.5 - tails),
        sizes.max(keepdims=True),
    ]
    nodes = np.unique(np.concatenate(parts))
    return np.sign(noisy) * np.interp(sizes, nodes, reshaped(nodes, step, law.parameters))


restore = decode


def reshaped(sizes: Array, step: float, parameters: Array) -> Array:
    """For magnitudes of the GGD plus uniform noise, those with the same tail in the GGD alone."""
    alpha, beta = parameters
    ends = np.stack([step / 2 - sizes, -step / 2 - sizes])
    powers, mean = (np.abs(ends) / alpha) ** beta, alpha * np.exp(gammaln(2 / beta) - gammaln(1 / beta))
    integrals = (
        ends.clip(0) + (mean * gammaincc(2 / beta, powers) - np.abs(ends) * gammaincc(1 / beta, powers)) / 2
    )
    return magnitude_above(parameters, ((integrals[0] - integrals[1]) / step).clip(1e-300, 0.5))
