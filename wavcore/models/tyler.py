"""Tyler's fixed-point estimate of a scatter matrix, tuned for many short float32 vectors.

Vectors are held as (chunks, size, CHUNK): one component of a chunk is a row, so every loop runs
along samples, and a chunk stays in the first-level cache between its two uses in a pass. `size`
is the vectors' length padded with zeros to a multiple of four. Zero vectors carry no weight.
"""

import math

import numpy as np

from wavcore.kernels import Array, aligned_zeros, inner, kernel

CHUNK = 512
_RIDGE = 1e-9
_TOLERANCE = 1.6e-5  # of the last pass; the next would change the KLD by under 1e-6
_PASSES = 10
_ROUGH_PASSES, _SAMPLE_STEP = 2, 4


@kernel
def fit_scatter(vectors: Array, length: int, coupling: float, factor: Array, textures: Array) -> bool:
    """Set the Cholesky `factor` of the scatter C, of trace `length`, and each w' inv(C) w / `length`.

    The part of C between a vector's two halves is multiplied by `coupling`.
    Returns False, leaving them undefined, unless there are more non-zero vectors than `length`.
    """
    size = vectors.shape[1]
    scatter, update = np.zeros((size, size)), np.zeros((size, size))
    whitener, inverse = np.zeros((size, size), np.float32), np.zeros((length, length)).T
    scratch, product = aligned_zeros((3, CHUNK)), np.empty(length)
    scratch[0] = 1
    for chunk in range(len(vectors)):
        _add_products(vectors[chunk], scratch[0], scatter)
    if not _normalise(scatter, length):
        return False
    # The first passes only come near the answer, so a sample will do.
    rough = _ROUGH_PASSES if len(vectors) >= 4 * _SAMPLE_STEP else 0
    converged = False
    for number in range(_PASSES + 1):
        last = converged or number == _PASSES
        if last:
            for i in range(length // 2, length):
                for j in range(length // 2):
                    scatter[i, j] *= coupling
        _factorise(scatter, factor)
        invert_lower(factor, inverse.T)
        for i in range(length):
            for j in range(i + 1):
                whitener[i, j] = inverse[i, j] / math.sqrt(length)
        update.fill(0)
        count = 0
        for chunk in range(0, len(vectors), _SAMPLE_STEP if number < rough else 1):
            _quadratic_forms(vectors[chunk], whitener, scratch[1:], textures[chunk])
            count += _reciprocals(textures[chunk], scratch[0])
            if not last:
                _add_products(vectors[chunk], scratch[0], update)
        if number < rough and count <= 16 * length:
            rough = 0
            continue
        if count <= length:
            return False
        if last:
            break
        _normalise(update, length)
        change = _change(update, inverse, product)
        converged = change <= _TOLERANCE and number >= rough
        # A plain pass leaves 2 / (length + 2) of the error. Step over it, where that stays definite.
        stretch = 1 + 2 / length if change * (1 + 2 / length) ** 2 < 0.2 else 1.0
        for i in range(length):
            for j in range(i + 1):
                scatter[i, j] += stretch * (update[i, j] - scatter[i, j])
    return True


@inner
def _normalise(scatter: Array, length: int) -> bool:
    trace = 0.0
    for i in range(length):
        trace += scatter[i, i]
    if trace <= 0:
        return False
    for i in range(length):
        for j in range(i + 1):
            scatter[i, j] *= length / trace
    return True


@inner
def _factorise(scatter: Array, factor: Array) -> None:
    """The Cholesky factor. A pivot lost to rounding, as with identical views, gets the ridge."""
    for i in range(len(factor)):
        for j in range(i + 1):
            rest = scatter[i, j] - dot(factor[i], factor[j], j)
            if i == j:
                factor[i, i] = math.sqrt(rest + _RIDGE if rest > 1e-6 * scatter[i, i] else _RIDGE)
            else:
                factor[i, j] = rest / factor[j, j] if factor[j, j] ** 2 > 1.001 * _RIDGE else 0.0


@inner
def invert_lower(factor: Array, transposed: Array) -> None:
    """Set the transpose of its inverse, so that every sum runs along rows."""
    for j in range(len(factor)):
        row = transposed[j, j:]
        row[0] = 1 / factor[j, j]
        for i in range(j + 1, len(factor)):
            row[i - j] = -dot(factor[i, j:], row, i - j) / factor[i, i]


@inner
def dot(first: Array, second: Array, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += first[k] * second[k]
    return total


@inner
def _change(update: Array, inverse: Array, product: Array) -> float:
    """The Gaussian KLD of a pass, to second order: |inv(L) update inv(L)' - I|^2 / 4."""
    total = 0.0
    for i in range(len(inverse)):
        for b in range(i + 1):
            product[b] = 0
            for a in range(i + 1):
                product[b] += inverse[i, a] * update[max(a, b), min(a, b)]
        for j in range(i + 1):
            entry = -1.0 if i == j else 0.0
            for b in range(j + 1):
                entry += product[b] * inverse[j, b]
            total += entry**2 / (4 if i == j else 2)
    return total


@inner
def _quadratic_forms(w: Array, whitener: Array, partial: Array, forms: Array) -> None:
    """Two rows of the whitener by four columns at a time. Rows sum up in `partial`, and are then squared."""
    for n in range(CHUNK):
        forms[n] = 0
    for i in range(0, len(w), 2):
        if i < 4:
            _whiten(w, whitener, i, 0, partial, forms, False, True)
            continue
        _whiten(w, whitener, i, 0, partial, forms, False, False)
        for j in range(4, i - 3, 4):
            _whiten(w, whitener, i, j, partial, forms, True, False)
        _whiten(w, whitener, i, i // 4 * 4, partial, forms, True, True)


@inner
def _whiten(
    w: Array, whitener: Array, i: int, j: int, partial: Array, forms: Array, begun: bool, ends: bool
) -> None:
    """The flags must be constants, for the loop to vectorise."""
    a, b, c, d = whitener[i, j], whitener[i, j + 1], whitener[i, j + 2], whitener[i, j + 3]
    e, f, g, h = whitener[i + 1, j], whitener[i + 1, j + 1], whitener[i + 1, j + 2], whitener[i + 1, j + 3]
    w0, w1, w2, w3, upper, lower = w[j], w[j + 1], w[j + 2], w[j + 3], partial[0], partial[1]
    for n in range(CHUNK):
        p, q, r, s = w0[n], w1[n], w2[n], w3[n]
        first, second = a * p + b * q + c * r + d * s, e * p + f * q + g * r + h * s
        if begun:
            first, second = first + upper[n], second + lower[n]
        if ends:
            forms[n] += first * first + second * second
        else:
            upper[n], lower[n] = first, second


@inner
def _reciprocals(forms: Array, weights: Array) -> int:
    count = np.int32(0)
    for n in range(CHUNK):
        weights[n] = np.float32(1) / max(forms[n], np.float32(1e-30))
        count = np.int32(count + (forms[n] > 0))
    return int(count)


@inner
def _add_products(w: Array, weights: Array, scatter: Array) -> None:
    """Add the weighted w w' to the lower triangle, in pieces of two by four, which fill the registers."""
    for i in range(0, len(w), 2):
        for j in range(0, i + 1, 4):
            upper, lower, w0, w1, w2, w3 = w[i], w[i + 1], w[j], w[j + 1], w[j + 2], w[j + 3]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for n in range(CHUNK):
                a, b = upper[n] * weights[n], lower[n] * weights[n]
                a0, a1, a2, a3 = a0 + a * w0[n], a1 + a * w1[n], a2 + a * w2[n], a3 + a * w3[n]
                b0, b1, b2, b3 = b0 + b * w0[n], b1 + b * w1[n], b2 + b * w2[n], b3 + b * w3[n]
            for k, total in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
                scatter[i + k // 4, j + k % 4] += total
