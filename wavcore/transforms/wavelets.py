"""Wavelets by name: our lifting schemes, and every discrete wavelet of PyWavelets."""

import numpy as np
import pywt

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.transforms import lifting
from wavcore.transforms.subbands import Subbands

_BORDERS = "periodization"  # the only PyWavelets mode that adds no coefficients


def wavelet_name(name: str) -> str:
    """The usual spelling of a wavelet's name, so that `(4,2)` and `4/2` are one setting."""
    spelling = name.lower().replace(",", "/").translate(dict.fromkeys(map(ord, "() ")))
    if spelling not in lifting.SCHEMES and spelling not in pywt.wavelist(kind="discrete"):
        choices = ", ".join(lifting.SCHEMES)
        raise WavdexError(
            f"There is no wavelet called {name!r}. "
            f"Choose from {choices}, or a discrete wavelet of PyWavelets such as db4."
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
    details = []
    for _ in range(levels):
        tiles, (lh, hl, hh) = pywt.dwt2(tiles, wavelet, _BORDERS)
        details += [hl, lh, hh]
    return Subbands.from_bands([*details, tiles])


def reconstruct(subbands: Subbands, wavelet: str = "9/7") -> Array:
    """Undo `decompose`. A PyWavelets wavelet returns an odd side one pixel longer."""
    wavelet = wavelet_name(wavelet)
    if wavelet in lifting.SCHEMES:
        return lifting.inverse(subbands, lifting.SCHEMES[wavelet])
    *details, low = subbands.bands
    levels = list(zip(details[1::3], details[0::3], details[2::3], strict=True))
    return pywt.waverec2([low, *reversed(levels)], wavelet, _BORDERS)
