"""MPQ, the moment-preserving quantizer: N levels keep the first 2N - 1 moments of the band's GGD."""

from functools import cache

import numpy as np
from scipy.special import gammaln, xlogy

from wavcore.kernels import Array
from wavcore.quantize.bands import Band, Law, magnitude_above, value_of

MOST_LEVELS = 16  # beyond it, the moment matrix is too ill-conditioned
_LEAST_SHAPE = 0.2


def quadrature(alpha: float, beta: float, count: int) -> tuple[Array, Array, Array]:
    """The levels, their probabilities and the thresholds between them (Golub and Welsch 1969)."""
    orders = np.add.outer(*[np.arange(count)] * 2)
    logs = gammaln((orders + 1) / beta)
    scales = logs.diagonal() / 2  # taken out of the moment matrix, which would overflow
    diagonal = np.linalg.cholesky(np.exp(logs - scales - scales[:, None]) * (orders % 2 == 0)).diagonal()
    levels, vectors = np.linalg.eigh(np.diag(np.exp(np.diff(np.log(diagonal) + scales)), -1))
    shares = vectors[0] ** 2
    lower = -magnitude_above(np.array([alpha, beta]), np.cumsum(shares)[: (count - 1) // 2].clip(1e-300))
    thresholds = np.concatenate([lower, [0] * (count % 2 == 0), -lower[::-1]])
    return alpha * (levels - levels[::-1]) / 2, shares, thresholds


@cache
def _unit_tables(shape_code: int) -> Array:
    """The edges and the levels for each N at unit deviation. Past the last level, edges are infinite."""
    alpha, beta = Law(0, max(shape_code, Law.near(1, _LEAST_SHAPE).shape_code)).parameters
    tables = np.zeros((2, MOST_LEVELS, MOST_LEVELS + 1))
    tables[0], tables[0, :, 0] = np.inf, -np.inf
    for count in range(1, MOST_LEVELS + 1):
        tables[1, count - 1, :count], _, tables[0, count - 1, 1:count] = quadrature(alpha, beta, count)
    return tables


def _tables(law: Law) -> Array:
    return _unit_tables(law.shape_code) * value_of(law.deviation_code)


def costs(bands: list[Band], budget: float) -> tuple[Array, Array, Array]:
    bits, errors = np.empty((2, len(bands), MOST_LEVELS))
    for number, band in enumerate(bands):
        edges, levels = _tables(band.law)
        places = np.searchsorted(band.ascending, _as_float32(edges))
        counts, sums, levels = np.diff(places), np.diff(band.sums[places]), levels[:, :-1]
        bits[number] = -xlogy(counts, counts / len(band.values)).sum(axis=1) / np.log(2)
        errors[number] = band.energy + (levels * (levels * counts - 2 * sums)).sum(axis=1)
    return np.arange(1, MOST_LEVELS + 1), bits, errors


def encode(band: Band, setting: int, uniform: Array) -> Array:
    """Counted from the middle level, so that most are zero."""
    thresholds = _as_float32(_tables(band.law)[0, setting - 1, 1:setting])
    return np.searchsorted(thresholds, band.values, "right") - setting // 2


def decode(indices: Array, setting: int, law: Law, uniform: Array) -> Array:
    return _tables(law)[1, setting - 1][indices + setting // 2]


def restore(indices: Array, setting: int, law: Law, uniform: Array) -> Array:
    edges, places = _tables(law)[0, setting - 1], indices + setting // 2
    return law.draw_within(edges[places], edges[places + 1], uniform)


def _as_float32(edges: Array) -> Array:
    return edges.clip(-3e38, 3e38).astype(np.float32)
