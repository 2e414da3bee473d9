"""Images at half their size."""

import numpy as np

from wavcore.kernels import Array, kernel


def halve(planes: Array) -> Array:
    """The last two axes, smoothed by [1, 3, 3, 1] / 8. With even sides, it commutes with flips and turns."""
    *others, height, width = planes.shape
    halves = _halve(np.ascontiguousarray(planes, np.float32).reshape(-1, height, width))
    return halves.reshape(*others, *halves.shape[1:])


@kernel
def _halve(planes: Array) -> Array:
    f32, (count, height, width) = np.float32, planes.shape
    halves = np.empty((count, (height + 1) // 2, (width + 1) // 2), f32)
    line = np.empty(width + 3, f32)
    middle, last = line[1 : width + 1], height - 1
    for index in range(count):
        plane = planes[index]
        for y in range(halves.shape[1]):
            a, b = plane[max(2 * y - 1, 0)], plane[2 * y]
            c, d = plane[min(2 * y + 1, last)], plane[min(2 * y + 2, last)]
            for x in range(width):
                middle[x] = (a[x] + d[x] + f32(3) * (b[x] + c[x])) * f32(1 / 64)
            line[0], line[width + 1], line[width + 2] = line[1], line[width], line[width]
            row = halves[index, y]
            for x in range(len(row)):
                row[x] = line[2 * x] + line[2 * x + 3] + f32(3) * (line[2 * x + 1] + line[2 * x + 2])
    return halves
