"""Covariance matrices as vectors that compare by Euclidean distance (Arsigny et al. 2006)."""

import numpy as np

from wavcore.kernels import Array, inner, kernel

_RUN = 512  # samples of each map at a time, which stay in the first cache


def log_moments(maps: Array, floor: float, given: int = 0, halved: bool = False) -> Array:
    """As `log_products`, for the maps less their means, and followed by the means."""
    samples = maps.reshape(len(maps), -1)
    centre = samples[:, len(samples[0]) // 4].copy()  # near enough to the mean for float32 sums
    products, offsets = (each[: 1 + halved] for each in _moments(samples, centre))
    covariances = products - offsets[:, :, None] * offsets[:, None]
    return np.hstack([logarithms(covariances, floor, given), (centre + offsets)[:, given:]])


def log_products(maps: Array, floor: float, given: int = 0, halved: bool = False) -> Array:
    """The lower triangle of ln(C + floor I), scaled to that matrix's norm. C holds the maps' mean products.

    It comes as one row and, if `halved`, another for the upper half of the maps. The first `given`
    maps belong to another block: only how the others vary with them is kept.
    """
    products = _moments(maps.reshape(len(maps), -1), np.zeros(len(maps), np.float32))[0]
    return logarithms(products[: 1 + halved], floor, given)


def mean_products(rows: Array) -> Array:
    """Of each two rows, in the lower triangle."""
    return _moments(rows, np.zeros(len(rows), np.float32))[0][0]


def logarithms(matrices: Array, floor: float, given: int = 0) -> Array:
    """A row for each matrix, as `log_products` describes it."""
    return _recomposed(*np.linalg.eigh(matrices), floor, given)


@kernel
def _recomposed(values: Array, vectors: Array, floor: float, given: int) -> Array:
    count, size = values.shape
    triangles = np.empty((count, (size * (size + 1) - given * (given + 1)) // 2))
    for index in range(count):
        scaled, place = vectors[index] * np.log(np.maximum(values[index], 0) + floor), 0
        for i in range(given, size):
            for j in range(i + 1):
                total = 0.0
                for k in range(size):
                    total += scaled[i, k] * vectors[index, j, k]
                triangles[index, place], place = total if i == j else total * np.sqrt(2), place + 1
    return triangles


@kernel
def _moments(samples: Array, centre: Array) -> tuple[Array, Array]:
    """Mean products (in the lower triangle) and means about a centre: of all samples, and the first half."""
    count, length = samples.shape
    padded = (count + 3) // 4 * 4
    products, means = np.zeros((2, padded, padded)), np.zeros((2, count))
    run, middle = np.zeros((padded, _RUN), np.float32), (length + 1) // 2
    for part, (first, last) in enumerate(((middle, length), (0, middle))):
        for start in range(first, last, _RUN):
            size = min(_RUN, last - start)
            for i in range(count):
                source, offset, total = samples[i, start:], centre[i], np.float32(0)
                for x in range(size):
                    run[i, x] = source[x] - offset
                    total += source[x] - offset
                means[part, i] += total
            _add_products(run, count, size, products[part])
    products[0], means[0] = (products[0] + products[1]) / length, (means[0] + means[1]) / length
    products[1], means[1] = products[1] / middle, means[1] / middle
    return products[:, :count, :count], means


@inner
def _add_products(run: Array, count: int, size: int, sums: Array) -> None:
    """Two rows by four at a time. BLAS takes twice as long over so few rows."""
    for i in range(0, count, 2):
        for j in range(0, i + 2, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            a, b, c0, c1, c2, c3 = run[i], run[i + 1], run[j], run[j + 1], run[j + 2], run[j + 3]
            for x in range(size):
                a0, a1, a2, a3 = a0 + a[x] * c0[x], a1 + a[x] * c1[x], a2 + a[x] * c2[x], a3 + a[x] * c3[x]
                b0, b1, b2, b3 = b0 + b[x] * c0[x], b1 + b[x] * c1[x], b2 + b[x] * c2[x], b3 + b[x] * c3[x]
            for k, total in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
                sums[i + k // 4, j + k % 4] += total
