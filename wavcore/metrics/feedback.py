"""A small classifier, learned from a few good and bad examples by kernel ridge regression.

The kernel is a Gaussian of the distance, plus the heat that flows from an example along the links between
neighbours. So a mark says most about the tiles that cluster with it.
"""

import numpy as np

from wavcore.kernels import Array
from wavcore.metrics.diffusion import spread

_GAUSSIAN, _SHARPNESS, _RIDGE = 0.5, 1.5, 1.0
_UNWANTED = -0.15  # only a little below the unmarked, since bad hits are near misses


def approval(to_items: Array, among: Array, wanted: int, shortlist: Array, between: Array) -> Array:
    """For each item: near 1 if it is like the first `wanted` examples, and near 0 or below if it is not.

    `to_items` has a row of distances for each example, and `among` those between the examples.
    `between` has those between the items of the `shortlist`, through which alone heat flows.
    """
    count, links = len(among), to_items[:, shortlist]
    heat = np.sqrt(
        spread(np.block([[among, links], [links.T, between]]), np.eye(count, count + len(between))).clip(0)
    )
    kernel = _GAUSSIAN * np.exp(-_SHARPNESS * to_items)
    kernel[:, shortlist] += heat[:, count:]
    own = _GAUSSIAN * np.exp(-_SHARPNESS * among) + heat[:, :count]
    return (
        np.linalg.solve(own + _RIDGE * np.eye(count), np.where(np.arange(count) < wanted, 1, _UNWANTED))
        @ kernel
    )
