"""What the semi-global matcher knows of each pixel, as bytes that gain and offset do not change."""

import cv2
import numpy as np

from wavcore.kernels import Array, inner, kernel

NEAR, FAR, SLOPE, JUMP_X, JUMP_Y = range(5)
"""Two bytes of census code, the slope along the row, and the penalties for a jump from the pixels before."""

_RADIUS = 2
_SURROUNDINGS = (31, 31)
_SLOPE_STEPS = 12  # for a slope of the usual size thereabouts
_FLAT_JUMP, _EDGE_JUMP = 64, 4  # depth changes where the picture does


def describe(image: Array, border: int = 0, planes: int = 5, step: int = 1) -> Array:
    """Bytes of shape (rows, planes, width) for every `step`-th row, with `border` zeros either side.

    With a `step` of 2, the matcher is only placing edges, and FAR is left at zero.
    """
    padded = cv2.copyMakeBorder(image, _RADIUS, _RADIUS, _RADIUS, _RADIUS, cv2.BORDER_REFLECT_101)
    described = np.zeros((len(image[::step]), planes, image.shape[1] + 2 * border), np.uint8)
    _describe(padded, cv2.blur(_steepness(padded), _SURROUNDINGS), step, border, described)
    return described


@kernel
def _steepness(padded: Array) -> Array:
    """One value serves 2 x 2 pixels."""
    slopes = np.empty(((len(padded) - 3) // 2, (padded.shape[1] - 3) // 2), np.float32)
    for y in range(len(slopes)):
        row, target = padded[2 * y + _RADIUS], slopes[y]
        for x in range(len(target)):
            target[x] = abs(row[2 * x + 3] - row[2 * x + 1])
    return slopes


@kernel
def _describe(padded: Array, steepness: Array, step: int, border: int, described: Array) -> None:
    f32, width = np.float32, described.shape[2] - 2 * border
    scale, words = np.empty(width + 1, f32), np.empty((2, width), np.int32)
    codes, jumps = words[0], words[1]
    for y in range(0, step * len(described), step):
        top, above, row, below, bottom = padded[y], padded[y + 1], padded[y + 2], padded[y + 3], padded[y + 4]
        before, planes = padded[y + _RADIUS - step, _RADIUS:], described[y // step]
        if y % 2 == 0:
            halved = steepness[y // 2]
            for x in range(len(halved)):
                scale[2 * x] = scale[2 * x + 1] = f32(1) / (halved[x] + f32(0.5))
        # Bytes are gathered in words first, since a loop that mixes floats and bytes vectorises badly.
        for x in range(width):
            v, steps = row[x + 2], (row[x + 3] - row[x + 1]) * scale[x] * f32(_SLOPE_STEPS)
            codes[x] = (
                _darker(v, above[x + 1], above[x + 2], above[x + 3], row[x + 1], 4)
                | _darker(v, row[x + 3], below[x + 1], below[x + 2], below[x + 3], 0)
                | np.int32(min(max(steps + f32(128.5), f32(0)), f32(255))) << 16
            )
        for x in range(width if step == 1 else 0):
            v = row[x + 2]
            upper = _darker(v, top[x + 1], top[x + 2], top[x + 3], row[x], 12)
            codes[x] |= upper | _darker(v, row[x + 4], bottom[x + 1], bottom[x + 2], bottom[x + 3], 8)
        for x in range(width if len(planes) > JUMP_X else 0):
            v = row[x + 2]
            jumps[x] = _jump((v - row[x + 1]) * scale[x]) | _jump((v - before[x]) * scale[x]) << 8
        for plane in range(len(planes)):
            source, target, shift = (
                words[plane // JUMP_X],
                planes[plane, border:],
                np.int32(plane % JUMP_X * 8),
            )
            for x in range(width):
                target[x] = source[x] >> shift


@inner
def _darker(centre: float, a: float, b: float, c: float, d: float, shift: int) -> np.int32:
    """Four bits of a census code."""
    i32 = np.int32
    return i32(
        i32(a < centre) << shift + 3
        | i32(b < centre) << shift + 2
        | i32(c < centre) << shift + 1
        | i32(d < centre) << shift
    )


@inner
def _jump(edge: np.float32) -> np.int32:
    f32 = np.float32
    return np.int32(f32(_EDGE_JUMP) + f32(_FLAT_JUMP - _EDGE_JUMP) / (f32(1) + edge * edge))
