"""How lossy compression moves a signature, so that the learned metric can discount such moves.

Its own pixels decide whether a tile is tried, and how harshly, so the order of work does not matter.
"""

import zlib
from collections.abc import Callable

import numpy as np

from wavcore.kernels import Array
from wavcore.quantize.uniform import indices_of, values_of
from wavcore.transforms import decompose, reconstruct

_TRIED = 1 / 8
_KEPT = (0.04, 0.3)  # the share of coefficients that a codec keeps, from about 0.3 to 2 bits per pixel


def under_compression(describe: Callable[..., Array], grey: Array, *others: Array) -> Array:
    """A tile's description, and below it that of the tile compressed; the first row again if not tried."""
    signature = describe(grey, *others)
    random = np.random.default_rng(zlib.crc32(grey[::8].tobytes()))
    if random.random() >= _TRIED:
        return np.vstack([signature, signature[0]])
    kept, transform = np.exp(random.uniform(*np.log(_KEPT))), str(random.choice(["9/7", "dct"]))
    step = max(float(np.quantile(np.abs(decompose(grey[None], levels=2).values[0, ::7]), 1 - kept)), 1e-3)
    compressed = (_compressed(plane, transform, step, plane.shape != grey.shape) for plane in (grey, *others))
    return np.vstack([signature, describe(*compressed)[0]])


def _compressed(planes: Array, transform: str, step: float, is_colour: bool) -> Array:
    *_, height, width = planes.shape
    levels = min(min(height, width).bit_length() - 1, 3 if transform == "dct" else 4)
    subbands = decompose(planes.reshape(-1, height, width), transform, levels)
    if transform == "dct":  # JPEG rounds every coefficient, and finer ones more coarsely
        for band, spacing in zip(subbands.bands, subbands.spacings, strict=True):
            own = step * (1 + 6 / spacing) * (1 + is_colour / 2)
            band[:] = np.rint(band / own) * own
    else:  # JPEG 2000 has a dead zone, and takes colour at full size
        details, own = subbands.values[:, : subbands.starts[-2]], step / (1 + is_colour)
        details[:] = values_of(indices_of(details, own), own)
    return reconstruct(subbands, transform)[:, :height, :width].reshape(planes.shape).copy()
