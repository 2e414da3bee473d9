"""What the semi-global matcher knows of each pixel, as bytes that gain and offset do not change."""

import cv2
import numpy as np

from wavcore.kernels import Array, inner, kernel

NEAR, FAR, SLOPE, JUMP_X, JUMP_Y = range(5)
"""Two bytes of census code, the slope along the row, and the penalties for a jump from the pixels before."""

_RADIUS = 2
_SLOPE_STEPS = 12  # for a slope of the usual size thereabouts
_FLAT_JUMP, _EDGE_JUMP = 72, 4  # depth changes where the picture does


def describe(image: Array, border: int = 0, planes: int = 5) -> Array:
    """Bytes of shape (height, planes, width), with `border` zeros either side."""
    # One value serves 2 x 2 pixels.
    slopes = np.abs(cv2.Sobel(np.ascontiguousarray(image[::2]), -1, 1, 0, ksize=1)[:, ::2])
    scales = 1 / (cv2.blur(slopes, (31, 31)) + np.float32(0.5))
    described = np.zeros((image.shape[0], planes, image.shape[1] + 2 * border), np.uint8)
    padded = cv2.copyMakeBorder(image, _RADIUS, _RADIUS, _RADIUS, _RADIUS, cv2.BORDER_REFLECT_101)
    _describe(padded, scales, border, described)
    return described


@kernel
def _describe(padded: Array, scales: Array, border: int, described: Array) -> None:
    f32, width = np.float32, described.shape[2] - 2 * border
    scale = np.empty(width + 1, f32)
    for y in range(len(described)):
        top, above, row, below, bottom = padded[y], padded[y + 1], padded[y + 2], padded[y + 3], padded[y + 4]
        centre, planes = row[2:], described[y]
        if y % 2 == 0:
            halved = scales[y // 2]
            for x in range(len(halved)):
                scale[2 * x] = scale[2 * x + 1] = halved[x]
        near, far, slope = planes[NEAR, border:], planes[FAR, border:], planes[SLOPE, border:]
        for x in range(width):
            v = centre[x]
            first = _darker(v, above[x + 1], above[x + 2], above[x + 3], row[x + 1])
            near[x] = first << 4 | _darker(v, row[x + 3], below[x + 1], below[x + 2], below[x + 3])
        for x in range(width):
            v = centre[x]
            first = _darker(v, top[x + 1], top[x + 2], top[x + 3], row[x])
            far[x] = first << 4 | _darker(v, row[x + 4], bottom[x + 1], bottom[x + 2], bottom[x + 3])
        for x in range(width):
            steps = (row[x + 3] - row[x + 1]) * scale[x] * f32(_SLOPE_STEPS)
            slope[x] = np.int32(min(max(steps + f32(128.5), f32(0)), f32(255)))
        if len(planes) > JUMP_X:
            _jumps(centre, row[1:], scale, planes[JUMP_X, border : border + width])
            _jumps(centre, above[2:], scale, planes[JUMP_Y, border : border + width])


@inner
def _darker(centre: float, a: float, b: float, c: float, d: float) -> np.int32:
    return np.int32(
        np.int32(a < centre) << 3 | np.int32(b < centre) << 2 | np.int32(c < centre) << 1 | (d < centre)
    )


@inner
def _jumps(row: Array, before: Array, scale: Array, jumps: Array) -> None:
    f32 = np.float32
    for x in range(len(jumps)):
        edge = (row[x] - before[x]) * scale[x]
        jumps[x] = np.int32(
            f32(_EDGE_JUMP) + f32(_FLAT_JUMP - _EDGE_JUMP) / (f32(1) + f32(0.6) * edge * edge)
        )
