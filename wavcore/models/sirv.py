"""Spherically invariant random vectors: w = sqrt(s) z, with z Gaussian and the texture s Weibull.

After Chaker (2016), chapter 3. The vector w stacks a square window of coefficients from each view.
A signature holds, for each detail band, the Weibull (b, a) and then the lower triangle, row by row,
of the Cholesky factor of z's covariance. The factor survives float32 where the covariance would not.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wavcore.errors import look_up
from wavcore.kernels import Array, aligned_zeros, inner, kernel
from wavcore.models import weibull
from wavcore.models.histogram import BINS
from wavcore.models.tyler import CHUNK, dot, fit_scatter, invert_lower
from wavcore.transforms import Subbands

FLAT_SCALE = 1e-12
ESTIMATORS = {"robust": 0.8, "tyler": 1.0}
"""And the share of the covariance between two views that each keeps.

`tyler` is as published. Near a correlation of 1 its KLD follows small differences in how well the
views were matched, so `robust` holds them apart. It also drops vectors that one view has clipped.
"""


def fit(*views: Subbands, window: int = 2, estimator: str = "robust") -> Array:
    """A `window` of 2 takes each coefficient with 3 neighbours. A flat band gets a tiny, round law."""
    first, length = views[0], len(views) * window**2
    parameters = 2 + length * (length + 1) // 2
    signatures = np.empty((len(first.values), len(first.shapes) - 1, parameters), np.float32)
    values = tuple(np.ascontiguousarray(view.values, np.float32) for view in views)
    coupling = look_up("SIRV estimator", estimator, ESTIMATORS) if len(views) == 2 else 1.0
    _fit(values, first.starts, first.shapes, window, coupling, signatures)
    return signatures


def divergences(items: Array, queries: Array) -> Array:
    """The KLD of the hidden pair (s, z), an upper bound on that of w."""
    length = math.isqrt(2 * (items.shape[2] - 2))
    covariances = _gaussian_features(np.ascontiguousarray(items), length, False)
    total = _gaussian_features(np.ascontiguousarray(queries), length, True) @ covariances.T
    total += weibull.divergences(items[..., :2], queries[..., :2])
    return total


def sketch(signatures: Array) -> Array:
    """Coordinates in which the Fisher metric is nearly the identity, for the usual shapes."""
    rows, columns = np.tril_indices(math.isqrt(2 * (signatures.shape[2] - 2)))
    factors, diagonal = signatures[..., 2:], rows == columns
    roots = factors[..., diagonal]
    mixing = np.arcsinh(factors[..., ~diagonal] / roots[..., rows[~diagonal]])
    weibull_part = np.log(signatures[..., :2]) * np.array([0.6, 0.95], np.float32)
    return np.concatenate([weibull_part, np.log(roots), 0.7 * mixing], axis=2).reshape(len(signatures), -1)


def probabilities(signature: Array, *bands: Array) -> Array:
    """The fitted Weibull distribution function at the texture of each vector."""
    length = math.isqrt(2 * (len(signature) - 2))
    window = (math.isqrt(length // len(bands)),) * 2
    vectors = np.hstack([sliding_window_view(band, window).reshape(-1, math.prod(window)) for band in bands])
    factor = np.zeros((length, length))
    factor[np.tril_indices(length)] = signature[2:]
    textures = ((vectors @ np.linalg.inv(factor).T) ** 2).mean(axis=1)
    return -np.expm1(-((textures / signature[0]) ** signature[1]))


@kernel
def _gaussian_features(signatures: Array, length: int, inverted: bool) -> Array:
    """Rows for items and, `inverted`, for queries, whose dot product is the Gaussian KLD summed over bands.

    The last two columns bring in the parts of each law alone.
    """
    count, bands, parameters = signatures.shape
    features = np.ones((count, bands * (parameters - 2) + 2))
    factor, inverse = np.zeros((length, length)), np.zeros((length, length))
    for item in range(count):
        log_root = 0.0
        for band in range(bands):
            packed, target = signatures[item, band, 2:], features[item, band * (parameters - 2) :]
            for i in range(length):
                for j in range(i + 1):
                    factor[i, j] = packed[i * (i + 1) // 2 + j]
                log_root += math.log(factor[i, i])
            if inverted:
                invert_lower(factor, inverse)
            for i in range(length):
                for j in range(i + 1):
                    if inverted:
                        entry = dot(inverse[i, i:], inverse[j, i:], length - i) * (0.5 if i == j else 1.0)
                    else:
                        entry = dot(factor[i], factor[j], j + 1)
                    target[i * (i + 1) // 2 + j] = entry
        if inverted:
            features[item, -1] = log_root - bands * length / 2
        else:
            features[item, -2] = -log_root
    return features


@kernel
def _fit(
    views: tuple[Array, ...], starts: Array, shapes: Array, window: int, coupling: float, signatures: Array
) -> None:
    length = len(views) * window**2
    most = shapes[0, 0] * shapes[0, 1] + shapes[0, 0] + shapes[0, 1]
    vectors = aligned_zeros((most // CHUNK + 1, -(-length // 4) * 4, CHUNK))
    textures = aligned_zeros((len(vectors), CHUNK))
    factor, counts = np.zeros((length, length)), np.zeros(BINS, np.int32)
    for tile in range(len(signatures)):
        for band in range(signatures.shape[1]):
            height, width = shapes[band, 0], shapes[band, 1]
            signature = signatures[tile, band]
            clipped = False
            for view in range(len(views) if coupling < 1 and window > 1 else 0):
                clipped |= _has_zeros(views[view][tile, starts[band] : starts[band + 1]], width)
            # If dropping what is clipped leaves too little, as under a white cloud, all is kept.
            for dropping in (clipped, False):
                for view in range(len(views)):
                    coefficients = views[view][tile, starts[band] :]
                    chunks = _gather(coefficients, height, width, window, vectors, view * window**2)
                if dropping:
                    _drop_clipped(vectors[:chunks], window**2, textures[0])
                usable = fit_scatter(vectors[:chunks], length, coupling, factor, textures)
                if usable or not dropping:
                    break
            if usable:
                signature[0], signature[1] = weibull.fit_positive(textures[:chunks].reshape(-1), counts)
            else:
                signature[0], signature[1] = FLAT_SCALE, 1.0
            for i in range(length):
                for j in range(i + 1):
                    signature[2 + i * (i + 1) // 2 + j] = factor[i, j] if usable else np.float64(i == j)


@inner
def _gather(band: Array, height: int, width: int, window: int, vectors: Array, first_component: int) -> int:
    """Copy every window of a flattened band into `vectors`; returns how many chunks they fill.

    The band is read as one long row, and the windows that wrap round its edge are then zeroed.
    """
    count = max((height - window + 1) * width - window + 1, 0)
    chunks = -(-count // CHUNK)
    for chunk in range(chunks):
        start = chunk * CHUNK
        filled = min(CHUNK, count - start)
        for offset in range(window**2):
            source = band[start + offset // window * width + offset % window :]
            target = vectors[chunk, first_component + offset]
            for n in range(filled):
                target[n] = source[n]
            for n in range(filled, CHUNK):
                target[n] = 0
            for column in range(width - window + 1, width):
                for n in range((column - start) % width, filled, width):
                    target[n] = 0
    return chunks


@inner
def _has_zeros(band: Array, width: int) -> bool:
    """Whether any 2 x 2 coefficients of a flattened band are all zero."""
    below, found = band[width:], False
    for n in range(len(below) - 1):
        found |= abs(band[n]) + abs(band[n + 1]) + abs(below[n]) + abs(below[n + 1]) == 0
    return found


@inner
def _drop_clipped(vectors: Array, half: int, sizes: Array) -> None:
    """Zero each vector of which either half is zero."""
    for chunk in range(len(vectors)):
        w = vectors[chunk]
        for first in (0, half):
            sizes.fill(0)
            for component in range(first, first + half):
                for n in range(CHUNK):
                    sizes[n] += abs(w[component, n])
            for component in range(half - first, 2 * half - first):
                for n in range(CHUNK):
                    w[component, n] *= np.float32(sizes[n] > 0)
