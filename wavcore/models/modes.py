"""The texture of `wavkind`: how all the fields of a tile vary together, in each band of frequencies.

In the Fourier domain, a spin field splits into a part along each wave and a part across it, as the
polarisation of light splits into E and B modes (Zaldarriaga and Seljak 1997). Neither changes when the
ground turns. So their covariances with the scalar fields say how lines, corners, blobs and contrast are
laid out around one another, at every distance, whichever way the tile faces. Mirroring negates the
second part alone, so it has a covariance of its own.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.models.covariance import logarithms
from wavcore.models.fields import SPINS, Fields

_BANDS, _HIGHEST, _LOWEST = 3, 0.4, 1 / 32  # the middles of the outer bands, in cycles per sample
_LEAST_VARIANCE = 0.012
_MARGIN = 1 / 8  # of each side, over which a field fades out


class _Waves(NamedTuple):
    """Those of one size of field, from the shortest to the longest."""

    taper: Array
    order: Array
    """Their places in a real FFT."""
    cosines: Array
    sines: Array
    """Of each wave's direction, times each spin."""
    bands: list[tuple[slice, Array]]
    """The waves in each, and the root of their weights."""


def texture(fields: Fields) -> Array:
    """The logarithms of the covariances, and the fields' means."""
    from scipy.fft import rfft2  # twice as fast as NumPy's, and slow to import

    scalars, spins = fields
    maps, waves = np.concatenate([scalars, *spins]), _waves(*scalars.shape[1:])
    means = maps.mean(axis=(1, 2))
    maps -= means[:, None, None]
    maps *= waves.taper
    spectra = rfft2(maps, norm="forward").reshape(len(maps), -1).take(waves.order, axis=1)
    real, imaginary = spectra[len(scalars) :: 2], spectra[len(scalars) + 1 :: 2]
    along = np.concatenate([spectra[: len(scalars)], waves.cosines * real + waves.sines * imaginary])
    across = waves.cosines * imaginary - waves.sines * real
    directions = np.hypot(*means[len(scalars) + 2 :].reshape(-1, 2).T)
    return np.hstack(
        [
            *(_log_covariances(each, waves) for each in (along, across)),
            2 * means[1 : len(scalars)],
            4 * directions**0.5,
        ]
    )


def _log_covariances(spectra: Array, waves: _Waves) -> Array:
    weighted = ((spectra[:, band] * weights).view(np.float32) for band, weights in waves.bands)
    return logarithms(np.array([each @ each.T for each in weighted], float), _LEAST_VARIANCE).ravel()


@lru_cache(16)
def _waves(height: int, width: int) -> _Waves:
    down, across = np.broadcast_arrays(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    frequencies = np.hypot(down, across).ravel()
    order = np.argsort(-frequencies, kind="stable")
    order = order[(frequencies[order] > 0) & (frequencies[order] < 0.5)]
    spins = np.array(SPINS)[:, None]
    angles = spins * np.arctan2(down, across).ravel()[order]
    phases = np.where(spins % 2, 1j, 1)  # an odd spin is a quarter of a wave out of step with a scalar
    places = (np.log(frequencies[order] / _HIGHEST) / np.log(_LOWEST / _HIGHEST)).clip(0, 1) * (_BANDS - 1)
    repeats = np.where(across.ravel()[order] == 0, 2, 1)  # the first column holds each wave twice
    bands = []
    for band in range(_BANDS):
        own = slice(places.searchsorted(band - 1, "right"), places.searchsorted(band + 1))
        bands.append((own, np.sqrt((1 - np.abs(places[own] - band)) / repeats[own]).astype(np.float32)))
    cosines, sines = ((phases * part(angles)).astype(np.complex64) for part in (np.cos, np.sin))
    return _Waves(np.outer(_fade(height), _fade(width)).astype(np.float32), order, cosines, sines, bands)


def _fade(side: int) -> Array:
    inwards = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(inwards / (_MARGIN * side), 1))
