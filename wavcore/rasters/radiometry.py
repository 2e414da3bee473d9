"""One linear map to 0..255 by a white level, with no clipping and no stretch per scene."""

import math

import cv2
import numpy as np

from wavcore.kernels import Array

LUMA = [0.299, 0.587, 0.114]
COLOUR_GAINS = np.array([0.7, 0.6], np.float32)
"""Of the two colour differences: red less green, and blue less the mean of those."""
BYTE_LEVEL = 255.0
_BRIGHTEST_REFLECTANCE = 8.0  # glints and cloud tops exceed 1


def covering_level(peak: float, integer: bool) -> float:
    """The top of the least of 8, 12, 16... bits that holds `peak`: 4095 for 900, and 1 for reflectances.

    The steps are wide so that a sensor's dark and bright scenes get the same level.
    """
    if not integer and peak <= _BRIGHTEST_REFLECTANCE:
        return 1.0
    return 16.0 ** math.ceil(math.log2(max(peak, BYTE_LEVEL) + 1) / 4) - 1


def as_rgb(grey: Array, differences: Array) -> Array:
    """Of shape (height, width, 3), from luminance and its colour differences at half the size."""
    planes = [cv2.resize(plane, grey.shape[::-1], interpolation=cv2.INTER_CUBIC) for plane in differences]
    forward = np.vstack([LUMA, COLOUR_GAINS[:, None] * [[1, -1, 0], [-0.5, -0.5, 1]]])
    return np.dstack([grey, *planes]) @ np.linalg.inv(forward).T.astype(np.float32)
