"""Coefficients mapped to a standard normal law through the GGD that fits them."""

import numpy as np
from scipy.special import ndtri

from wavcore.kernels import Array, kernel, log32
from wavcore.models import ggd
from wavcore.transforms import Subbands

# The map is smooth in ln|x|, so each band's is tabulated from its peak down.
_NODES, _SPAN = 256, 14.0


def gaussianize(bands: Array, laws: Array | None = None) -> Array:
    """A stack of bands, each by its own (alpha, beta), which by default is fitted. Good to 0.5%."""
    rows = np.ascontiguousarray(bands, np.float32).reshape(len(bands), -1)
    if laws is None:
        laws = ggd.fit_every_band(Subbands(rows, np.array([bands.shape[1:]])))[:, 0]
    lowest = np.log(np.abs(rows).max(axis=1).clip(1e-20)) - np.float32(_SPAN)
    nodes = np.exp(lowest[:, None] + np.linspace(0, _SPAN, _NODES))
    tails = ggd.probabilities(laws.T[..., None], -nodes)
    return _look_up(rows, lowest, -ndtri(tails.clip(1e-300)).astype(np.float32)).reshape(bands.shape)


@kernel
def _look_up(rows: Array, lowest: Array, tables: Array) -> Array:
    f32, mapped = np.float32, np.empty_like(rows)
    for band in range(len(rows)):
        row, places, table, start = rows[band], mapped[band], tables[band], lowest[band]
        for i in range(len(row)):
            place = (log32(abs(row[i]) + f32(1e-35)) - start) * f32((_NODES - 1) / _SPAN)
            places[i] = min(max(place, f32(0)), f32(_NODES - 1.001))
        for i in range(len(row)):
            node = np.uint32(places[i])
            value = table[node] + (places[i] - f32(node)) * (table[node + np.uint32(1)] - table[node])
            places[i] = value * (f32(row[i] > 0) - f32(row[i] < 0))
    return mapped
