"""Images at half and double size, and without their local gain and offset."""

import cv2
import numpy as np

from wavcore.kernels import Array

_NOISE = 0.01  # variance in grey levels below which contrast is not amplified


def halve(image: Array) -> Array:
    """Means of 2 x 2 pixels, in float32."""
    height, width = image.shape
    if height % 2 or width % 2:
        image = np.pad(image, [(0, height % 2), (0, width % 2)], mode="edge")
    return cv2.resize(
        image.astype(np.float32, copy=False), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )


def double(image: Array, shape: tuple[int, ...], interpolation: int) -> Array:
    doubled = cv2.resize(image, None, fx=2, fy=2, interpolation=interpolation)
    return np.ascontiguousarray(doubled[: shape[0], : shape[1]])


def normalise(view: Array, window: int = 9) -> Array:
    """Remove the local gain and offset, which differ between cameras and dates."""
    detail = view - cv2.blur(view, (window, window))
    return detail / np.sqrt(np.abs(cv2.blur(detail * detail, (window, window))) + _NOISE)
