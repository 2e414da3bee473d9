"""Variational refinement of block matching, under a range and a total-variation constraint.

The problem is that of Chaker (2016), and the solver is Combettes's (2003) block-iterative one.
"""

import numpy as np

from wavcore.kernels import Array, inner, kernel
from wavcore.stereo import block
from wavcore.stereo.compensation import compensate
from wavcore.stereo.matcher import Views
from wavcore.stereo.occlusions import Match
from wavcore.stereo.pyramid import normalise

PASSES = 300
_TRUST = 50  # in the block matcher's disparity, against squared grey levels
_SMOOTHING = 0.5  # the share of that disparity's total variation that may remain
_CONTRAST = 30  # grey levels that a normalised view's deviation counts as
_FLAT = 1e-20


def match(right: Array, left: Array, origin: int = 0, lean: float = 0) -> Match:
    """As `matcher.match`."""
    start, occluded, sign = block.match(right, left, origin, lean)
    right, left = (_CONTRAST * normalise(view) for view in Views.of(right, left)[:2])
    slope = compensate(np.gradient(left, axis=1), start, origin) * ~occluded
    weights = slope**2 + _TRUST
    target = start + slope * (right - compensate(left, start, origin)) / weights
    limit = _SMOOTHING * total_variation(start)
    return Match(solve(target, weights, float(start.min()), float(start.max()), limit)[0], occluded, sign)


def total_variation(u: Array) -> float:
    return float(np.hypot(np.diff(u, append=u[:, -1:]), np.diff(u, axis=0, append=u[-1:])).sum(dtype=float))


def solve(
    target: Array, weights: Array, low: float, high: float, limit: float, passes: int = PASSES
) -> tuple[Array, int]:
    """Minimise sum(weights (u - target)**2) for u in [low, high] with a total variation up to `limit`.

    Iterates near the constraints from outside. Returns the last, clipped, and the passes made.
    """
    target, weights = (np.ascontiguousarray(each, np.float32) for each in (target, weights))
    u, bounds = target.copy(), np.array([low, high], np.float32)
    subgradient = np.empty_like(u)
    for number in range(passes):
        tv, aa, tt, aa_w, at_w, tt_w, ba, bt, mu = _measure(u, target, weights, bounds, subgradient)
        if tv <= 1.01 * limit or not tt:
            return u.clip(low, high), number
        # With a the step into the range and t the subgradient, the mean step is z = (a + c t) / 2.
        c = -(tv - limit) / tt
        zz_w = (aa_w + 2 * c * at_w + c * c * tt_w) / 4
        lam = (aa + c * c * tt) / 2 / zz_w
        p, nu = -lam * (ba + c * bt) / 2, lam * lam * zz_w
        rho = mu * nu - p * p
        if rho <= 1e-12 * mu * nu:
            back, ahead = 0.0, 1.0
        elif p * nu >= rho:
            back, ahead = 1.0, 1 + p / nu
        else:
            back, ahead = nu * p / rho, nu * mu / rho
        shares = np.array([back, ahead * lam / 2, ahead * lam * c / 2], np.float32)
        _step(u.ravel(), target.ravel(), weights.ravel(), bounds, subgradient.ravel(), shares)
    return u.clip(low, high), passes


@kernel
def _measure(u: Array, target: Array, weights: Array, bounds: Array, subgradient: Array) -> Array:
    """Set the subgradient of the total variation; returns that, and every inner product that a pass needs."""
    f32, (height, width), (low, high) = np.float32, u.shape, bounds
    totals = np.zeros(9)
    across, down = np.zeros(width + 1, f32), np.zeros((2, width), f32)
    for y in range(height):
        row, own, above = u[y], down[y % 2], down[1 - y % 2]
        totals[0] += _unit_gradients(row, u[min(y + 1, height - 1)], across[1:], own)
        aim, weight, out = target[y], weights[y], subgradient[y]
        for x in range(width):
            out[x] = across[x] - across[x + 1] + above[x] - own[x]
        aa = tt = aa_w = at_w = tt_w = ba = bt = mu = f32(0)
        for x in range(width):
            a, b, t, ease = min(max(row[x], low), high) - row[x], aim[x] - row[x], out[x], f32(1) / weight[x]
            aa, tt, ba, bt, mu = aa + a * a, tt + t * t, ba + b * a, bt + b * t, mu + weight[x] * b * b
            aa_w, at_w, tt_w = aa_w + a * a * ease, at_w + a * t * ease, tt_w + t * t * ease
        for index, value in enumerate((aa, tt, aa_w, at_w, tt_w, ba, bt, mu)):
            totals[index + 1] += value
    return totals


@inner
def _unit_gradients(row: Array, below: Array, across: Array, down: Array) -> float:
    """Returns the sum of the gradients' lengths."""
    f32, last = np.float32, len(row) - 1
    total = abs(below[last] - row[last])
    across[last], down[last] = 0, np.sign(below[last] - row[last])
    for x in range(last):
        dx, dy = row[x + 1] - row[x], below[x] - row[x]
        inverse = f32(1) / np.sqrt(dx * dx + dy * dy + f32(_FLAT))
        across[x], down[x] = dx * inverse, dy * inverse
        total += (dx * dx + dy * dy) * inverse
    return float(total)


@kernel
def _step(u: Array, target: Array, weights: Array, bounds: Array, subgradient: Array, shares: Array) -> None:
    (low, high), (back, inwards, downhill) = bounds, shares
    for i in range(len(u)):
        a = min(max(u[i], low), high) - u[i]
        u[i] += back * (target[i] - u[i]) + (inwards * a + downhill * subgradient[i]) / weights[i]
