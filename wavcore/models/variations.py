"""How lossy compression moves a signature, so that the learned metric can discount such moves.

Its own pixels decide whether a tile is tried, and how harshly, so the order of work does not matter.
"""

import zlib
from collections.abc import Callable

import numpy as np

from wavcore.kernels import Array
from wavcore.quantize.uniform import indices_of, values_of
from wavcore.transforms import decompose, reconstruct

_TRIED = 1 / 12
_KEPT = (0.04, 0.3)  # the share of coefficients that a codec keeps, from about 0.3 to 2 bits per pixel


def under_compression(describe: Callable[..., Array], grey: Array, *others: Array) -> Array:
    """A tile's description, and below it that of the tile compressed; the first row again if not tried."""
    signature = describe(grey, *others)
    random = np.random.default_rng(zlib.crc32(grey[::8].tobytes()))
    if random.random() >= _TRIED:
        return np.vstack([signature, signature[0]])
    kept = np.exp(random.uniform(*np.log(_KEPT)))
    step = max(float(np.quantile(np.abs(decompose(grey[None], levels=2).values[0, ::7]), 1 - kept)), 1e-3)
    # Coefficients of a half-size plane are half as large.
    compressed = (_compressed(plane, step * plane.shape[-1] / grey.shape[-1]) for plane in (grey, *others))
    return np.vstack([signature, describe(*compressed)[0]])


def _compressed(planes: Array, step: float) -> Array:
    """Through a dead-zone quantizer in the 9/7 domain, as in JPEG 2000."""
    levels = min(min(planes.shape[-2:]).bit_length() - 1, 4)
    subbands = decompose(planes.reshape(-1, *planes.shape[-2:]), levels=levels)
    details = subbands.values[:, : subbands.starts[-2]]
    details[:] = values_of(indices_of(details, step), step)
    return reconstruct(subbands).reshape(planes.shape)
