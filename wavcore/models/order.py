"""Long-range order: how far a tile's edges and corners keep their direction, as along roads and rows."""

from functools import lru_cache

import cv2
import numpy as np

from wavcore.kernels import Array
from wavcore.models.fields import Fields
from wavcore.transforms.downsampling import downsample

_REACHES = np.array([0.6, 1, 1.5, 2.5, 4, 6, 9, 13])  # in samples, of 8 pixels each
_DIRECTIONS = 32
_RANKS = [0, 8, 16, 24, 28, 31]


def order(fields: Fields) -> Array:
    """Autocorrelations at some reaches. They are sorted over the directions, so turning changes nothing."""
    from scipy.fft import irfft2, next_fast_len, rfft2

    maps = downsample(fields.spins[1:3])
    size = [next_fast_len(side + 16, real=True) for side in maps.shape[2:]]
    spectra = rfft2(maps, size)
    correlations = irfft2((spectra.real**2 + spectra.imag**2).sum(axis=1), size)
    around = [
        cv2.remap(each, *_circles(), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP) / (each[0, 0] + 1e-3)
        for each in correlations
    ]
    return np.arcsinh(20 * np.sort(around)[..., _RANKS]).ravel()


@lru_cache(1)
def _circles() -> tuple[Array, Array]:
    points = _REACHES[:, None] * np.exp(1j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
    return points.real.astype(np.float32), points.imag.astype(np.float32)
