"""Statistics of a steerable pyramid: Gaussianized (Lasmar et al. 2008), and Portilla and Simoncelli's."""

import numpy as np
from scipy import fft

from wavcore.kernels import Array, kernel
from wavcore.models.gaussianize import gaussianize
from wavcore.transforms.steerable import build

SCALES = 2
ESTIMATORS = ("gaussianized", "raw")

_REACH = 3
_LAGS = np.array([(dy, dx) for dy in range(_REACH + 1) for dx in range(-_REACH * (dy > 0), _REACH + 1)])


def features(tile: Array, orientations: int, estimator: str = "gaussianized") -> Array:
    """Autocorrelations, products within a scale, and products with the real and imaginary parents."""
    pyramid = build(tile, SCALES, orientations)
    mapped = gaussianize if estimator == "gaussianized" else np.ascontiguousarray
    bands = [mapped(pyramid.band(scale).real) for scale in range(SCALES)]
    parents = [pyramid.parents(scale) for scale in range(SCALES - 1)]
    return np.concatenate(
        [
            *map(_autocorrelations, bands),
            *map(_within, bands),
            *(_products(bands[scale], mapped(each.real)) for scale, each in enumerate(parents)),
            *(_products(bands[scale], mapped(each.imag)) for scale, each in enumerate(parents)),
        ],
        axis=None,
    )


def portilla_simoncelli(tile: Array, orientations: int = 3) -> Array:
    pyramid = build(tile, SCALES, orientations)
    lows = [fft.ifft2(low).real for low in pyramid.lows]
    bands = [pyramid.band(scale) for scale in range(SCALES)]
    parents = [pyramid.parents(scale) for scale in range(SCALES - 1)]
    magnitudes = [_centred(np.abs(band)) for band in bands]
    return np.concatenate(
        [
            [tile.mean(), tile.var(), *_shape(tile), tile.min(), tile.max()],
            [fft.ifft2(pyramid.high).real.var()],
            *map(_shape, lows),
            *(_autocorrelations(low[None]) for low in lows),
            *map(_autocorrelations, magnitudes),
            *map(_within, magnitudes),
            *(_products(magnitudes[scale], _centred(np.abs(each))) for scale, each in enumerate(parents)),
            *(
                _products(bands[scale].real, part)
                for scale, each in enumerate(parents)
                for part in (each.real, each.imag)
            ),
        ],
        axis=None,
    )


def _centred(planes: Array) -> Array:
    return planes - planes.mean(axis=(-2, -1), keepdims=True)


def _shape(plane: Array) -> Array:
    """Skewness and kurtosis; a flat plane gets the Gaussian's."""
    centred = _centred(plane.astype(float))
    square = centred * centred
    if (variance := square.mean()) < 1e-6:
        return np.array([0.0, 3.0])
    return np.array([(square * centred).mean() / variance**1.5, (square * square).mean() / variance**2])


def _products(first: Array, second: Array) -> Array:
    return first.reshape(len(first), -1) @ second.reshape(len(second), -1).T / first[0].size


def _within(bands: Array) -> Array:
    return _products(bands, bands)[np.triu_indices(len(bands))]


def _autocorrelations(bands: Array) -> Array:
    """Circular, at each of `_LAGS`."""
    return _lagged(np.pad(bands, ((0, 0), (0, _REACH), (_REACH, _REACH)), "wrap"))


@kernel
def _lagged(padded: Array) -> Array:
    height, width = padded.shape[1] - _REACH, padded.shape[2] - 2 * _REACH
    sums = np.zeros((len(padded), len(_LAGS)))
    for band in range(len(padded)):
        for y in range(height):
            for lag in range(len(_LAGS)):
                row, other = (
                    padded[band, y, _REACH:],
                    padded[band, y + _LAGS[lag, 0], _REACH + _LAGS[lag, 1] :],
                )
                total = np.float32(0)
                for x in range(width):
                    total += row[x] * other[x]
                sums[band, lag] += total
    return sums / (height * width)
