"""Covariance matrices as vectors that compare by Euclidean distance (Arsigny et al. 2006)."""

from functools import cache

import numpy as np

from wavcore.kernels import Array, kernel

_RUN = 512  # samples of each map at a time, which stay in the first cache


def log_moments(maps: Array, floor: float, given: int = 0) -> Array:
    """The `log_products` of float32 maps less their means, and then the means."""
    means = maps.reshape(len(maps), -1).mean(axis=1)
    return np.concatenate([log_products(maps, floor, given, means), means[given:]])


def log_products(maps: Array, floor: float, given: int = 0, means: Array | None = None) -> Array:
    """The lower triangle of ln(C + floor I), scaled to that matrix's norm. C holds the maps' mean products.

    The first `given` rows are left out. They belong to another block, and what remains says how the
    other maps vary with them.
    """
    means = np.zeros(len(maps), np.float32) if means is None else means
    values, vectors = np.linalg.eigh(_products(maps.reshape(len(maps), -1), means))
    rows, columns, weights = _triangle(len(values), given)
    return (vectors * np.log(np.maximum(values, 0) + floor) @ vectors.T)[rows, columns] * weights


@cache
def _triangle(size: int, given: int) -> tuple[Array, Array, Array]:
    rows, columns = (each[given * (given + 1) // 2 :] for each in np.tril_indices(size))
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2))


@kernel
def _products(samples: Array, means: Array) -> Array:
    """Valid in the lower triangle. BLAS takes twice as long over so few rows."""
    count, length = samples.shape
    padded = (count + 3) // 4 * 4
    sums, run = np.zeros((padded, padded)), np.zeros((padded, _RUN), np.float32)
    for start in range(0, length, _RUN):
        size = min(_RUN, length - start)
        for i in range(count):
            source, mean = samples[i, start:], means[i]
            for x in range(size):
                run[i, x] = source[x] - mean
        for i in range(0, count, 2):
            for j in range(0, i + 2, 4):
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
                a, b, c0, c1, c2, c3 = run[i], run[i + 1], run[j], run[j + 1], run[j + 2], run[j + 3]
                for x in range(size):
                    a0, a1, a2, a3 = (
                        a0 + a[x] * c0[x],
                        a1 + a[x] * c1[x],
                        a2 + a[x] * c2[x],
                        a3 + a[x] * c3[x],
                    )
                    b0, b1, b2, b3 = (
                        b0 + b[x] * c0[x],
                        b1 + b[x] * c1[x],
                        b2 + b[x] * c2[x],
                        b3 + b[x] * c3[x],
                    )
                for k, total in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
                    sums[i + k // 4, j + k % 4] += total
    return sums[:count, :count] / length
