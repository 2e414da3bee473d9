"""Wavelets by name: our lifting schemes, every discrete wavelet of PyWavelets, and the block DCT."""

from functools import cache

import numpy as np
import pywt

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.transforms import dct, lifting
from wavcore.transforms.subbands import Subbands

_BORDERS = "periodization"  # the only PyWavelets mode that adds no coefficients


def wavelet_name(name: str) -> str:
    """The usual spelling of a wavelet's name, so that `(4,2)` and `4/2` are one setting."""
    spelling = name.lower().replace(",", "/").translate(dict.fromkeys(map(ord, "() ")))
    if spelling not in (*lifting.SCHEMES, "dct") and spelling not in pywt.wavelist(kind="discrete"):
        choices = ", ".join(lifting.SCHEMES)
        raise WavdexError(
            f"There is no wavelet called {name!r}. "
            f"Choose from {choices}, dct, or a discrete wavelet of PyWavelets such as db4."
        )
    return spelling


def decompose(tiles: Array, wavelet: str = "9/7", levels: int = 3) -> Subbands:
    """Transform a stack of shape (tiles, height, width), in float32 unless it is float64."""
    wavelet = wavelet_name(wavelet)
    if min(tiles.shape[1:]) < 2**levels:
        raise WavdexError(f"{levels} levels need at least {2**levels} pixels each way.")
    tiles = np.ascontiguousarray(tiles, np.float64 if tiles.dtype == np.float64 else np.float32)
    if wavelet in lifting.SCHEMES:
        return lifting.forward(tiles, lifting.SCHEMES[wavelet], levels)
    if wavelet == "dct":
        return dct.forward(tiles, levels)
    details = []
    for _ in range(levels):
        tiles, (lh, hl, hh) = pywt.dwt2(tiles, wavelet, _BORDERS)
        details += [hl, lh, hh]
    return Subbands.from_bands([*details, tiles])


def reconstruct(subbands: Subbands, wavelet: str = "9/7") -> Array:
    """Undo `decompose`. All but the lifting schemes may return a side longer, with its padding."""
    wavelet = wavelet_name(wavelet)
    if wavelet in lifting.SCHEMES:
        return lifting.inverse(subbands, lifting.SCHEMES[wavelet])
    if wavelet == "dct":
        return dct.inverse(subbands)
    *details, low = subbands.bands
    levels = list(zip(details[1::3], details[0::3], details[2::3], strict=True))
    return pywt.waverec2([low, *reversed(levels)], wavelet, _BORDERS)


@cache
def synthesis_gains(wavelet: str, levels: int) -> Array:
    """For each band, the energy in the image of a unit coefficient."""
    side, count, size = 16 * 2**levels, 3 * levels + 1, 2.0**16  # large, since some schemes round
    impulses = decompose(np.zeros((count, side, side)), wavelet, levels)
    for number, band in enumerate(impulses.bands):
        band[number, band.shape[1] // 2, band.shape[2] // 2] = size
    return np.square(reconstruct(impulses, wavelet) / size).sum(axis=(1, 2))
