"""The complex steerable pyramid (Portilla and Simoncelli 2000), with periodic borders."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from wavcore.kernels import Array


@dataclass(frozen=True)
class Pyramid:
    """Spectra, from the finest scale on. Each scale is half the size of the last, and is not rescaled."""

    high: Array
    bands: list[Array]
    """Each of shape (orientations, height, width)."""
    lows: list[Array]
    """What each scale is made from, and then what the last one leaves."""

    def band(self, scale: int) -> Array:
        return fft.ifft2(self.bands[scale])

    def parents(self, scale: int) -> Array:
        """The next coarser bands at this scale's size, with their phase doubled to turn as fast."""
        spectra = np.zeros_like(self.bands[scale])
        rows, columns = _central_half(spectra.shape[1:])
        spectra[:, rows, columns] = self.bands[scale + 1]
        coarse = fft.ifft2(spectra, overwrite_x=True)
        return coarse * (coarse / np.maximum(np.abs(coarse), 1e-20))


def build(image: Array, scales: int, orientations: int) -> Pyramid:
    """Of the image less its mean, in float32."""
    spectrum = fft.fft2((image - image.mean(dtype=float)).astype(np.float32))
    masks = _masks(image.shape, scales, orientations)
    high, bands, lows = spectrum * np.sqrt(1 - masks[0][0] ** 2), [], []
    for low, oriented in masks:
        lows.append(spectrum * low)
        bands.append(lows[-1] * oriented)
        spectrum = lows[-1][_central_half(spectrum.shape)]
    return Pyramid(high, bands[:-1], lows)


def _central_half(shape: tuple[int, ...]) -> tuple[Array, ...]:
    return np.ix_(*(np.rint(fft.fftfreq(half := (side + 1) // 2) * half).astype(int) for side in shape))


@lru_cache(8)
def _masks(shape: tuple[int, ...], scales: int, count: int) -> list[tuple[Array, Array]]:
    fy, fx = np.meshgrid(*(2 * fft.fftfreq(side) for side in shape), indexing="ij")
    gain = 2**count * math.factorial(count - 1) / math.sqrt(count * math.factorial(2 * count - 2))
    directions, masks = np.pi * np.arange(count)[:, None, None] / count, []
    for _ in range(scales + 1):
        radius = np.hypot(fy, fx)
        angular = np.cos(np.arctan2(fy, fx) - directions).clip(0) ** (count - 1)
        oriented = (-1j) ** (count - 1) * gain * _high_pass(2 * radius) * angular
        masks.append((np.sqrt(1 - _high_pass(radius) ** 2).astype(np.float32), oriented.astype(np.complex64)))
        fy, fx = (2 * each[_central_half(each.shape)] for each in (fy, fx))
    return masks


def _high_pass(radius: Array) -> Array:
    return np.sin(np.pi / 2 * (1 + np.log2(radius.clip(0.5, 1))))
