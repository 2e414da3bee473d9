"""Images at half and double size, and without their local gain and offset."""

import cv2
import numpy as np

from wavcore.kernels import Array, kernel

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
    """Cut to `shape`. If that has no more rows than the image, only the columns are doubled."""
    doubled = cv2.resize(image, None, fx=2, fy=1 + (shape[0] > len(image)), interpolation=interpolation)
    return np.ascontiguousarray(doubled[: shape[0], : shape[1]])


def normalise(view: Array, window: int = 9) -> Array:
    """Remove the local gain and offset, which differ between cameras and dates."""
    detail = cv2.subtract(view, cv2.blur(view, (window, window)))
    _divide(detail.ravel(), cv2.sqrBoxFilter(detail, cv2.CV_32F, (window, window)).ravel())
    return detail


@kernel
def _divide(detail: Array, variance: Array) -> None:
    for i in range(len(detail)):
        detail[i] /= np.sqrt(abs(variance[i]) + np.float32(_NOISE))
