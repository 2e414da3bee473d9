"""Images at half their size, without the aliasing that signatures would pick up."""

import numpy as np

from wavcore.kernels import Array, inner, kernel


def downsample(planes: Array, magnitudes: bool = False) -> Array:
    """The last two axes, smoothed by [1, 3, 3, 1] / 8. With even sides, it commutes with flips and turns.

    With `magnitudes`, signs are dropped first.
    """
    *others, height, width = planes.shape
    halves = _downsample(np.ascontiguousarray(planes, np.float32).reshape(-1, height, width), magnitudes)
    return halves.reshape(*others, *halves.shape[1:])


@kernel
def _downsample(planes: Array, magnitudes: bool) -> Array:
    count, height, width = planes.shape
    halves = np.empty((count, (height + 1) // 2, (width + 1) // 2), np.float32)
    line, kept_bits = np.empty(width + 3, np.float32), np.int32(0x7FFFFFFF if magnitudes else -1)
    for index in range(count):
        for y in range(halves.shape[1]):
            _down(planes[index], y, kept_bits, line[1:])
            line[0], line[width + 1], line[width + 2] = line[1], line[width], line[width]
            _across(line, halves[index, y])
    return halves


@inner
def _down(plane: Array, y: int, kept_bits: np.int32, line: Array) -> None:
    last = len(plane) - 1
    a, b, c, d = (
        plane[max(2 * y - 1, 0)],
        plane[2 * y],
        plane[min(2 * y + 1, last)],
        plane[min(2 * y + 2, last)],
    )
    for x in range(len(a)):
        outer, middle = _masked(a[x], kept_bits) + _masked(d[x], kept_bits), _masked(b[x], kept_bits)
        line[x] = outer + np.float32(3) * (middle + _masked(c[x], kept_bits))


@inner
def _masked(value: np.float32, kept_bits: np.int32) -> np.float32:
    return np.int32(np.float32(value).view(np.int32) & kept_bits).view(np.float32)


@inner
def _across(line: Array, row: Array) -> None:
    later = line[2:]
    for x in range(len(row)):
        row[x] = np.float32(1 / 64) * (line[2 * x] + later[2 * x + 1]) + np.float32(3 / 64) * (
            line[2 * x + 1] + later[2 * x]
        )
