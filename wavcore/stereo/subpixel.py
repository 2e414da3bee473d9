"""The fractional part of a disparity, by one least-squares step (Lucas and Kanade 1981).

A curve through matching costs would be cheaper, but it sticks to whole pixels.
"""

import cv2
import numpy as np

from wavcore.kernels import Array
from wavcore.stereo.compensation import compensate
from wavcore.stereo.pyramid import normalise

_WINDOW = (9, 9)
_DAMPING = 0.02  # against the mean squared slope of normalised views; holds flat areas still


def refine(right: Array, left: Array, disparity: Array) -> Array:
    """Move each whole float32 disparity by at most half a pixel."""
    reference, warped = normalise(right), compensate(normalise(left), disparity)
    slope = cv2.Sobel(reference + warped, -1, 1, 0, ksize=1, scale=0.25)
    weight = cv2.blur(slope * slope, _WINDOW)
    # Neighbours were warped by their own disparities, so each votes for that plus its own error.
    votes = cv2.blur(slope * (reference - warped + slope * disparity), _WINDOW)
    return disparity + np.clip((votes - weight * disparity) / (weight + _DAMPING), -0.5, 0.5)
