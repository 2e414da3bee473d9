"""One distance from several examples."""

import numpy as np

from wavcore.kernels import Array


def combine(wanted: Array, unwanted: Array) -> Array:
    """From rows of distances, one for each example.

    Wanted ones give their harmonic mean: like one is good, and like all is better. That is stretched
    where an unwanted one is nearer, to infinity for the unwanted tile itself.
    """
    if len(wanted) == 1 and not len(unwanted):
        return wanted[0]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        near = 1 / np.mean(1 / wanted.astype(float), axis=0)
        nearest_unwanted = unwanted.min(axis=0, initial=np.inf)
        stretched = (near * (1 + (wanted.min(axis=0) / nearest_unwanted) ** 4)).astype(np.float32)
    return np.where(np.isnan(stretched), np.inf, stretched)
