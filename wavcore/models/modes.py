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

from wavcore.kernels import Array, kernel
from wavcore.models.covariance import logarithms, mean_products
from wavcore.models.fields import SPINS, Fields

_BANDS, _HIGHEST, _LOWEST = 3, 0.4, 1 / 32  # the middles of the outer bands, in cycles per sample
_LEAST_VARIANCE = 0.012
_MARGIN = 1 / 8  # of each side, over which a field fades out


class _Band(NamedTuple):
    places: Array
    """Of its waves, in a real FFT."""
    weights: Array
    cosines: Array
    sines: Array
    """Of each wave's direction times each spin, and weighted."""


def texture(fields: Fields) -> Array:
    """The logarithms of the covariances, and the fields' means."""
    from scipy.fft import rfft2  # twice as fast as NumPy's, and slow to import

    count, *grid = fields.scalars.shape
    maps, means = _tapered(fields.scalars, fields.spins.reshape(-1, *grid), _taper(*grid))
    spectra = rfft2(maps).reshape(len(maps), -1)
    parts = [_parts(spectra, count, *band) for band in _bands(*grid)]
    along, across = (
        logarithms(np.array([mean_products(each[rows].view(np.float32)) for each in parts]), _LEAST_VARIANCE)
        for rows in (slice(-len(SPINS)), slice(-len(SPINS), None))
    )
    directions = np.hypot(means[count + 2 :: 2], means[count + 3 :: 2])
    return np.concatenate([along.ravel(), across.ravel(), 2 * means[1:count], 4 * directions**0.5])


@kernel
def _tapered(scalars: Array, spins: Array, taper: Array) -> tuple[Array, Array]:
    """All the maps, less their means and faded out at the edges; and those means."""
    count, weights = len(scalars) + len(spins), taper.ravel()
    maps, means = np.empty((count, *taper.shape), np.float32), np.empty(count, np.float32)
    for index in range(count):
        source = (scalars[index] if index < len(scalars) else spins[index - len(scalars)]).ravel()
        target, total = maps[index].ravel(), np.float32(0)
        for x in range(len(source)):
            total += source[x]
        mean = means[index] = np.float32(total / len(source))
        for x in range(len(source)):
            target[x] = (source[x] - mean) * weights[x]
    return maps, means


@kernel
def _parts(
    spectra: Array, scalars: int, places: Array, weights: Array, cosines: Array, sines: Array
) -> Array:
    """For one band: the scalars' spectra, the spins' parts along the waves, and their parts across."""
    parts, spins = np.empty((len(spectra), len(places)), np.complex64), len(cosines)
    for index in range(scalars):
        source, target = spectra[index], parts[index]
        for x in range(len(places)):
            wave = source[places[x]]
            target[x] = complex(wave.real * weights[x], wave.imag * weights[x])
    for spin in range(spins):
        real, imaginary = spectra[scalars + 2 * spin], spectra[scalars + 2 * spin + 1]
        along, across, cosine, sine = (
            parts[scalars + spin],
            parts[scalars + spins + spin],
            cosines[spin],
            sines[spin],
        )
        for x in range(len(places)):
            first, second = real[places[x]], imaginary[places[x]]
            along[x], across[x] = cosine[x] * first + sine[x] * second, cosine[x] * second - sine[x] * first
    return parts


@lru_cache(16)
def _bands(height: int, width: int) -> list[_Band]:
    down, across = (
        each.ravel() for each in np.meshgrid(np.fft.fftfreq(height), np.fft.rfftfreq(width), indexing="ij")
    )
    frequencies, spins = np.hypot(down, across), np.array(SPINS)[:, None]
    levels = (np.log((frequencies + 1e-9) / _HIGHEST) / np.log(_LOWEST / _HIGHEST)).clip(0, 1) * (_BANDS - 1)
    phases = np.where(spins % 2, 1j, 1)  # an odd spin is a quarter of a wave out of step with a scalar
    bands = []
    for band in range(_BANDS):
        shares = (1 - np.abs(levels - band)) * (frequencies > 0) * (frequencies < 0.5)
        places = np.flatnonzero(shares > 0) if shares.max() > 0 else np.zeros(1, int)
        shares = shares[places].clip(0) / np.where(
            across[places] == 0, 2, 1
        )  # that column has each wave twice
        weights = np.sqrt(shares * 2 * len(places)) / (height * width)  # so that means are sums of power
        angles = spins * np.arctan2(down[places], across[places])
        cosines, sines = ((phases * weights * part(angles)).astype(np.complex64) for part in (np.cos, np.sin))
        bands.append(_Band(places.astype(np.uint32), weights.astype(np.float32), cosines, sines))
    return bands


@lru_cache(16)
def _taper(height: int, width: int) -> Array:
    return np.outer(_fade(height), _fade(width)).astype(np.float32)


def _fade(side: int) -> Array:
    inwards = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(inwards / (_MARGIN * side), 1))
