"""The first and second derivatives of a plane, in forms that behave simply when it is turned."""

from typing import NamedTuple

import cv2
import numpy as np

from wavcore.kernels import Array, kernel, log32

_NOISE = 0.25  # a squared gradient this weak has no direction


class Derivatives(NamedTuple):
    slope: Array
    """The gradient's magnitude."""
    cos2: Array
    sin2: Array
    cos4: Array
    sin4: Array
    """The slope times the cosine and sine of twice, and of four times, the gradient's angle."""
    log_slope: Array
    blob: Array
    """The Laplacian. It and the next two are divided by the local contrast."""
    bend: Array
    twist: Array
    """The rest of the Hessian: along the gradient, and the size of it at 45 degrees to that."""


def derivatives(plane: Array) -> Array:
    """A stack of maps of the plane's size, in the order of `Derivatives`."""
    return _derivatives(cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_REPLICATE))


@kernel
def _derivatives(padded: Array) -> Array:
    f32, height, width = np.float32, padded.shape[0] - 2, padded.shape[1] - 2
    maps = np.empty((9, height, width), f32)
    # For one row. `plus` and `cross` are the Hessian less the Laplacian; the angle is twice the gradient's.
    dx, dy, laplacian, plus, cross, cosine, sine, gain = np.empty((8, width), f32)
    # LLVM vectorises a loop only if it writes few arrays.
    for y in range(height):
        a, b, c = padded[y], padded[y + 1], padded[y + 2]  # above, at and below this row
        for x in range(width):
            dx[x] = f32(3 / 32) * (a[x + 2] - a[x] + c[x + 2] - c[x]) + f32(10 / 32) * (b[x + 2] - b[x])
            dy[x] = f32(3 / 32) * (c[x] - a[x] + c[x + 2] - a[x + 2]) + f32(10 / 32) * (c[x + 1] - a[x + 1])
        for x in range(width):
            sides, corners = a[x + 1] + c[x + 1] + b[x] + b[x + 2], a[x] + a[x + 2] + c[x] + c[x + 2]
            laplacian[x] = f32(2 / 3) * sides + f32(1 / 6) * corners - f32(10 / 3) * b[x + 1]
        for x in range(width):
            plus[x] = b[x] + b[x + 2] - a[x + 1] - c[x + 1]
            cross[x] = f32(0.5) * (a[x] + c[x + 2] - a[x + 2] - c[x])
        slope, cos2, sin2, cos4, sin4, log, blob, bend, twist = maps[:, y]
        for x in range(width):
            square = dx[x] * dx[x] + dy[x] * dy[x] + f32(_NOISE)
            slope[x] = np.sqrt(square)
            cosine[x], sine[x] = (dx[x] * dx[x] - dy[x] * dy[x]) / square, f32(2) * dx[x] * dy[x] / square
        for x in range(width):
            cos2[x], sin2[x] = slope[x] * cosine[x], slope[x] * sine[x]
        for x in range(width):
            cos4[x], sin4[x] = cos2[x] * cosine[x] - sin2[x] * sine[x], f32(2) * cos2[x] * sine[x]
        for x in range(width):
            hessian = laplacian[x] * laplacian[x] + plus[x] * plus[x] + cross[x] * cross[x]
            gain[x], log[x] = f32(1) / np.sqrt(slope[x] * slope[x] + f32(0.5) * hessian), log32(slope[x])
        for x in range(width):
            blob[x], bend[x] = laplacian[x] * gain[x], (plus[x] * cosine[x] + cross[x] * sine[x]) * gain[x]
        for x in range(width):
            twist[x] = abs(cross[x] * cosine[x] - plus[x] * sine[x]) * gain[x]
    return maps
