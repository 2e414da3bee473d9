"""The rate and error of a band at each step of a uniform quantizer, from its cumulative histogram."""

import math

import numpy as np

from wavcore.kernels import Array, inner, kernel
from wavcore.quantize.bands import CODES_PER_OCTAVE, NOT_CODED, Band, information

_PER_OCTAVE = 8
_OCTAVES = 14  # below the peak, so that indices fit 16 bits


def step_costs(bands: list[Band], budget: float, dithered: bool) -> tuple[Array, Array, Array]:
    """As `Quantizer.costs`. Steps fall an octave at a time, until one octave past the budget."""
    peak = max(max(-band.ascending[0], band.ascending[-1], 1e-6) for band in bands)
    top = math.ceil(math.log2(peak)) + 2 * dithered
    codes = [np.array([NOT_CODED])]
    costs = [np.array([[[0, band.energy * (1 + dithered)]] for band in bands])]
    for octave in range(top, top - _OCTAVES, -1):
        codes.append(
            CODES_PER_OCTAVE * octave - np.arange(0, CODES_PER_OCTAVE, CODES_PER_OCTAVE // _PER_OCTAVE)
        )
        steps, measure = 2 ** (codes[-1] / CODES_PER_OCTAVE), _dithered if dithered else _dead_zone
        costs.append(np.array([measure(band.ascending, band.sums, band.energy, steps) for band in bands]))
        if costs[-1][:, 0, 0].sum() > budget:
            break
    bits, errors = np.concatenate(costs, axis=1).transpose(2, 0, 1).copy()
    return np.concatenate(codes), bits, errors


@inner
def _end_of_bin(ascending: Array, start: int, step: np.float32, dead_zone: bool) -> tuple[float, int]:
    """The index of the value at `start`, and where the next bin begins."""
    index, low, high = _index(ascending[start], step, dead_zone), start + 1, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (
            (middle + 1, high) if _index(ascending[middle], step, dead_zone) == index else (low, middle)
        )
    return index, low


@inner
def _index(value: np.float32, step: np.float32, dead_zone: bool) -> float:
    return float(np.trunc(value / step) if dead_zone else np.floor(value / step))


@kernel
def _dead_zone(ascending: Array, sums: Array, energy: float, steps: Array) -> Array:
    costs = np.zeros((len(steps), 2))
    for row, step in enumerate(steps):
        start, costs[row, 1] = 0, energy
        while start < len(ascending):
            index, stop = _end_of_bin(ascending, start, np.float32(step), True)
            level = (index + np.sign(index) / 2) * step
            costs[row, 0] += information(stop - start, len(ascending))
            costs[row, 1] += level * (level * (stop - start) - 2 * (sums[stop] - sums[start]))
            start = stop
    return costs


@kernel
def _dithered(ascending: Array, sums: Array, energy: float, steps: Array) -> Array:
    """Dither shares a value between the two nearest indices. The error is that of a Gaussian band."""
    costs, total = np.zeros((len(steps), 2)), len(ascending)
    for row, step in enumerate(steps):
        start, carried, carried_to = 0, 0.0, 0.0
        while start < total:
            index, stop = _end_of_bin(ascending, start, np.float32(step), False)
            if index != carried_to:
                costs[row, 0], carried = costs[row, 0] + information(carried, total), 0.0
            upper = (sums[stop] - sums[start]) / step - index * (stop - start)
            costs[row, 0] += information(carried + stop - start - upper, total)
            start, carried, carried_to = stop, upper, index + 1
        costs[row, 0] += information(carried, total)
        costs[row, 1] = 2 * energy * (1 - np.sqrt(energy / (energy + total * step * step / 12)))
    return costs
