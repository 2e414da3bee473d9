"""UQ, the dead-zone quantizer of JPEG 2000: the bin of zero is twice as wide as the others."""

from functools import partial

import numpy as np

from wavcore.kernels import Array
from wavcore.quantize.bands import NOT_CODED, Band, Law, value_of
from wavcore.quantize.steps import step_costs

costs = partial(step_costs, dithered=False)


def indices_of(values: Array, step: float) -> Array:
    return (values / np.float32(step)).astype(np.int32)


def values_of(indices: Array, step: float) -> Array:
    return (indices.astype(np.float32) + np.sign(indices) * np.float32(0.5)) * np.float32(step)


def encode(band: Band, setting: int, uniform: Array) -> Array:
    return np.zeros(len(band.values)) if setting == NOT_CODED else indices_of(band.values, value_of(setting))


def decode(indices: Array, setting: int, law: Law, uniform: Array) -> Array:
    return values_of(indices, 0 if setting == NOT_CODED else value_of(setting))


def restore(indices: Array, setting: int, law: Law, uniform: Array) -> Array:
    """Only the dead zone is drawn again: the middle of another bin misleads no fit."""
    edge = np.array(np.inf if setting == NOT_CODED else value_of(setting))
    return np.where(indices, decode(indices, setting, law, uniform), law.draw_within(-edge, edge, uniform))
