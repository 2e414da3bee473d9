"""The bivariate generalised Gaussian of a coefficient in two views (Chaker 2016, chapter 3).

Its scatter is split into a size and a matrix M of determinant 1. Then the radius w' inv(M) w has
the law of a GGD's magnitude, so that model's fits and divergence do most of the work. A signature
holds the radius's (alpha, beta), and the first column (a, b) of M's Cholesky factor [[a, 0], [b, 1/a]].
"""

import math
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import gammainc, hyp2f1

from wavcore.errors import look_up
from wavcore.kernels import Array, exp32, inner, kernel, log32
from wavcore.models import ggd
from wavcore.models.gengamma import are_few
from wavcore.models.histogram import BINS
from wavcore.transforms import Subbands

ESTIMATORS = {"moments": 0, "ml": 20}
"""And the most passes that each makes over the scatter."""

_FEWEST_VISIBLE = 16
_TOLERANCE = 1e-4
_CELLS = 256
_packed = partial(np.ascontiguousarray, dtype=np.float32)


def fit(
    right: Subbands, other: Subbands, visible: Subbands | None = None, estimator: str = "moments"
) -> Array:
    """Where `visible` is given, its zeros are left out, unless that leaves next to nothing."""
    passes = look_up("BGG estimator", estimator, ESTIMATORS)
    mask = visible.values if visible else np.empty((0, 0))
    signatures = np.empty((len(right.values), len(right.shapes) - 1, 4))
    _fit(_packed(right.values), _packed(other.values), _packed(mask), right.starts, passes, signatures)
    if not passes:
        signatures[..., :2] = ggd.from_moments(signatures[..., 0], signatures[..., 1])
    return signatures.astype(np.float32)


def probabilities(signature: Array, right: Array, other: Array, visible: Array | None = None) -> Array:
    """The fitted distribution function at the radius of each pair of coefficients."""
    alpha, beta, a, b = signature.astype(float)
    radii = (right / a) ** 2 + (a * other - b * right) ** 2
    if visible is not None and visible.sum() >= _FEWEST_VISIBLE:
        radii = radii[visible > 0]
    return gammainc(1 / beta, (radii / alpha) ** beta)


def divergences(items: Array, queries: Array) -> Array:
    """That of the radii, with their moment raised by the mean stretch from one M to the other."""
    total = np.zeros((len(queries), len(items)))
    for band in range(items.shape[1]):
        own, others = items[:, band], queries[:, band]
        if are_few(items, queries):
            beta, a, b = others[:, 1:].T.astype(float)[..., None]
            mean = _mean_stretch.py_func(*own[:, 2:].T.astype(float), a, b)  # type: ignore[attr-defined]
            factors = beta * np.log(mean) + _log_unevenness(beta, 1 / mean)
        else:
            first, weights = ggd.FAMILY.cubic(others[:, 1].astype(float))
            tables = np.einsum("qk,qkc->qc", weights, _table()[first[:, None] + np.arange(4)])
            factors = np.empty(total.shape, np.float32)
            _log_stretches(_packed(own.T), _packed(others), _packed(tables), factors)
        total += ggd.divergences(own[:, None, :2], others[:, None, :2], factors)
    return total


@inner
def _mean_stretch(a1: Any, b1: Any, a2: Any, b2: Any) -> Any:
    """trace(inv(M2) M1) / 2, written so that it is exactly 1 for equal matrices."""
    return np.float32(1) + np.float32(0.5) * ((a1 / a2 - a2 / a1) ** 2 + (a2 * b1 - b2 * a1) ** 2)


def _log_unevenness(beta: Array, inverse_mean: Array) -> Array:
    """ln of the stretch's mean power over all directions, less the power of its mean."""
    return np.log(hyp2f1((1 - beta) / 2, -beta / 2, 1, 1 - inverse_mean**2))


@cache
def _table() -> Array:
    return _log_unevenness(ggd.FAMILY.knots[:, None], np.minimum(np.arange(_CELLS + 2) / _CELLS, 1))


@kernel
def _log_stretches(items: Array, queries: Array, tables: Array, factors: Array) -> None:
    positions = np.empty(factors.shape[1], np.float32)
    for query in range(len(queries)):
        (_, beta, a, b), table, row = queries[query], tables[query], factors[query]
        for i in range(len(row)):
            mean = _mean_stretch(items[2, i], items[3, i], a, b)
            row[i], positions[i] = beta * log32(mean), np.float32(_CELLS) / mean
        for i in range(len(row)):
            cell = np.uint32(positions[i])
            row[i] += table[cell] + (positions[i] - np.float32(cell)) * (
                table[np.uint32(cell + 1)] - table[cell]
            )


@kernel
def _fit(rights: Array, others: Array, visible: Array, starts: Array, passes: int, signatures: Array) -> None:
    """With no `passes`, the radius's mean and mean square stand in place of alpha and beta."""
    kept, scratch = np.empty((2, starts[1] + 1), np.float32), np.empty((2, starts[1]), np.float32)
    counts = np.zeros(BINS, np.int32)
    for tile in range(len(signatures)):
        for band in range(signatures.shape[1]):
            span = slice(starts[band], starts[band + 1])
            x, y = rights[tile, span], others[tile, span]
            count = _keep(x, y, visible[tile, span], kept) if len(visible) else 0
            if count >= _FEWEST_VISIBLE:
                x, y = kept[0, :count], kept[1, :count]
            radii, weights = scratch[0, : len(x)], scratch[1, : len(x)]
            weights.fill(1)
            a, b = _factor(x, y, weights)
            alpha, beta = _radii(x, y, a, b, radii)
            for number in range(passes):
                alpha, beta = ggd.likeliest(radii, counts)
                unit, power = np.float32(1 / max(radii.sum() / len(x), 1e-30)), np.float32(beta - 1)
                for i in range(len(x)):
                    weights[i] = exp32(power * log32(max(radii[i] * unit, np.float32(1e-20))))
                new_a, new_b = _factor(x, y, weights)
                if _mean_stretch(a, b, new_a, new_b) < 1 + _TOLERANCE**2 or number == passes - 1:
                    break
                # The plain fixed point overshoots where the tails are light.
                share = min(1, 1 / beta)
                a, b = a + share * (new_a - a), b + share * (new_b - b)
                _radii(x, y, a, b, radii)
            for index, value in enumerate((alpha, beta, a, b)):
                signatures[tile, band, index] = value


@inner
def _keep(x: Array, y: Array, visible: Array, kept: Array) -> int:
    count = np.uintp(0)
    for i in range(len(x)):
        kept[0, count], kept[1, count] = x[i], y[i]
        count += np.uintp(visible[i] > 0)
    return int(np.intp(count))


@inner
def _factor(x: Array, y: Array, weights: Array) -> tuple[float, float]:
    """(a, b) of the weighted scatter."""
    xx = xy = yy = 0.0
    for i in range(len(x)):
        u, v, weight = np.float64(x[i]), np.float64(y[i]), np.float64(weights[i])
        xx, xy, yy = xx + weight * u * u, xy + weight * u * v, yy + weight * v * v
    ridge = max(0.5e-9 * (xx + yy), 1e-12 * len(x))
    xx, yy = xx + ridge, yy + ridge
    size = math.sqrt(xx * yy - xy * xy)
    return math.sqrt(xx / size), xy / math.sqrt(xx * size)


@inner
def _radii(x: Array, y: Array, a: float, b: float, radii: Array) -> tuple[float, float]:
    """Returns their mean and mean square."""
    inverse, own, shared = np.float32(1 / a), np.float32(a), np.float32(b)
    total = squares = 0.0
    for i in range(len(x)):
        radii[i] = (inverse * x[i]) ** 2 + (own * y[i] - shared * x[i]) ** 2
        total, squares = total + np.float64(radii[i]), squares + np.float64(radii[i]) ** 2
    return total / len(x), squares / len(x)
