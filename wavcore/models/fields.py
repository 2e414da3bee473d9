"""Maps of what goes on at each spot of a tile: its contrast, blobs, lines and corners.

Scalar fields keep their value when the ground turns. A spin field is a pair of maps, the two parts of a
complex number that turns a whole number of times as fast as the ground.
"""

from typing import NamedTuple

import cv2
import numpy as np

from wavcore.kernels import Array
from wavcore.models.derivatives import Derivatives, derivatives
from wavcore.models.smoothing import smooth
from wavcore.transforms.downsampling import downsample

SPINS = (1, 2, 4, 2, 2)
"""Of the gradient, edges, corners, coarser edges, and the outlines of busy patches."""

_NEAR, _AROUND = 1.2, 1.8  # the deviations of Gaussian windows, in samples of a field


class Scalars(NamedTuple):
    """Each has a spread near 1 on ordinary ground."""

    brightness: Array
    extremity: Array
    """How far the brightness is from the tile's mean."""
    contrast: Array
    sparsity: Array
    """Of the edges."""
    blob: Array
    bend: Array
    twist: Array
    spottiness: Array
    coarse: Array
    """The contrast, and then the blobs and bends, at twice the scale."""
    coarse_blob: Array
    coarse_bend: Array
    coarsest: Array
    """The contrast at four times the scale."""
    outline: Array
    """How fast the contrast changes."""
    parallel: Array
    square: Array
    """How nearly the edges around are parallel, and how nearly that or at right angles."""
    aligned: Array
    """Whether those two directions agree."""


class Fields(NamedTuple):
    scalars: Array
    """A stack, in the order of `Scalars`."""
    spins: Array
    """Of shape (spin, 2, height, width)."""


def fine_fields(grey: Array) -> Fields:
    """With a sample for every 4 pixels each way. The finest level tells sensors apart more than ground."""
    return _fields(downsample(grey))


def coarse_fields(grey: Array) -> Fields:
    """With one for every 8. They use only what an image with four times larger pixels also shows."""
    return _fields(downsample(downsample(grey)))


def gradient(plane: Array) -> Array:
    """Across and down, by central differences."""
    return np.array(
        [
            cv2.Sobel(plane, -1, *axis, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
            for axis in ((1, 0), (0, 1))
        ]
    )


def _fields(plane: Array) -> Fields:
    half = downsample(plane)
    grid = half.shape
    fine, coarse = Derivatives(*downsample(derivatives(plane))), Derivatives(*derivatives(half))
    contrast = np.log(fine.slope)
    across, down = gradient(smooth(contrast, grid, 0.8))  # which follows rows of cars, boats or trees
    outline = np.sqrt(across**2 + down**2) + 0.03
    around = smooth(np.array([fine.slope, coarse.slope, outline]), grid, _AROUND)
    fine_gain, coarse_gain, outline_gain = 2 / (around[0] + 1), 2 / (around[1] + 1), 1 / (around[2] * outline)
    spins = np.array(
        [gradient(half), fine[1:3], fine[3:5], coarse[1:3], (across**2 - down**2, 2 * across * down)]
    )
    spins *= np.array([fine_gain / 2, fine_gain, fine_gain, coarse_gain, outline_gain])[:, None]
    (cos2, sin2), (cos4, sin4) = smooth(spins[1:3], grid, _NEAR)
    parallel = cos2**2 + sin2**2
    scalars = Scalars(
        brightness=half / 40,
        extremity=np.abs(half - half.mean()) / 40,
        contrast=contrast,
        sparsity=3 * (contrast - fine.log_slope),
        blob=2 * fine.blob,
        bend=2 * fine.bend,
        twist=4 * fine.twist,
        spottiness=2 * np.log(2 * smooth(np.abs(fine.blob), grid, _NEAR) + 0.05),
        coarse=coarse.log_slope,
        coarse_blob=coarse.blob,
        coarse_bend=coarse.bend,
        coarsest=smooth(Derivatives(*derivatives(downsample(half))).log_slope, grid, 1.0),
        outline=0.7 * np.log(outline),
        parallel=2 * np.sqrt(parallel),
        square=2 * np.sqrt(cos4**2 + sin4**2),
        aligned=2 * ((cos2**2 - sin2**2) * cos4 + 2 * cos2 * sin2 * sin4) / (parallel + 0.1),
    )
    return Fields(np.array(scalars), spins)
