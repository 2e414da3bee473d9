"""The 9/7, 5/3 and (4,2) wavelets by lifting, with borders mirrored about the end samples.

Each level splits an image into its four phases (even or odd row, even or odd column), padded with
enough mirrored samples for every step. A step is then one flat loop over a whole phase: it spoils
only padding, and needs no special case for borders, for rows or for columns.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array, inner, kernel
from wavcore.transforms.subbands import Subbands

_PAD = 3  # samples of each phase; the steps of a scheme reach two, and the outermost is never lifted


class Step(NamedTuple):
    """target += sign * (near * (its two neighbours) + far * (the next two)), rounded if reversible."""

    odd_target: bool
    sign: int
    near: float
    far: float = 0.0
    rounding: float = 0.0


@dataclass(frozen=True)
class Scheme:
    steps: tuple[Step, ...]
    gain: float = 1.0
    reversible: bool = False
    """Round each step down as JPEG 2000 does, which maps integers to integers."""


_UPDATE = Step(False, 1, 1 / 4, rounding=1 / 2)
_FIVE_THREE = (Step(True, -1, 1 / 2), _UPDATE)
_FOUR_TWO = (Step(True, -1, 9 / 16, -1 / 16, rounding=1 / 2), _UPDATE)
_NINE_SEVEN = (
    Step(True, 1, -1.586134342059924),
    Step(False, 1, -0.052980118572961),
    Step(True, 1, 0.882911075530934),
    Step(False, 1, 0.443506852043971),
)
SCHEMES = {
    "9/7": Scheme(_NINE_SEVEN, gain=1.149604398860241),
    "5/3": Scheme(_FIVE_THREE),
    "4/2": Scheme(_FOUR_TWO),
    "5/3-int": Scheme(_FIVE_THREE, reversible=True),
    "4/2-int": Scheme(_FOUR_TWO, reversible=True),
}


def forward(tiles: Array, scheme: Scheme, levels: int) -> Subbands:
    count, height, width = tiles.shape
    shapes = []
    for _ in range(levels):
        (high_y, high_x), (height, width) = (height // 2, width // 2), (-(-height // 2), -(-width // 2))
        shapes += [(height, high_x), (high_y, width), (high_y, high_x)]
    values = np.empty((count, tiles[0].size), tiles.dtype)
    steps, gains = np.array(scheme.steps, tiles.dtype), _phase_gains(scheme).astype(tiles.dtype)
    _forward(tiles, steps, scheme.reversible, gains, levels, values)
    return Subbands(values, np.array([*shapes, (height, width)]))


def inverse(subbands: Subbands, scheme: Scheme) -> Array:
    values, (hl, lh, *_) = np.ascontiguousarray(subbands.values), subbands.shapes
    tiles = np.empty((len(values), hl[0] + lh[0], hl[1] + lh[1]), values.dtype)
    undone = np.array([step._replace(sign=-step.sign) for step in reversed(scheme.steps)], values.dtype)
    gains = (1 / _phase_gains(scheme)).astype(values.dtype)
    _inverse(values, subbands.starts, subbands.shapes, undone, scheme.reversible, gains, tiles)
    return tiles


def _phase_gains(scheme: Scheme) -> Array:
    return np.array([scheme.gain**2, 1, 1, scheme.gain**-2])


@kernel
def _forward(tiles: Array, steps: Array, reversible: bool, gains: Array, levels: int, out: Array) -> None:
    phases = _empty_phases(tiles)
    for tile in range(len(tiles)):
        image, done = tiles[tile].reshape(-1), np.int64(0)
        height, width = tiles.shape[1:]
        for _ in range(levels):
            pitch, size = _split(image, height, width, phases)
            _lift_axis(phases, size, pitch, False, steps, reversible)
            _lift_axis(phases, size, pitch, True, steps, reversible)
            # LL goes last, where the next level finds it and then overwrites it.
            for index in range(1, 5):
                phase = index % 4
                rows, columns = (height + 1 - phase // 2) // 2, (width + 1 - phase % 2) // 2
                image = out[tile, done:]
                for y in range(rows):
                    source, target = phases[phase, (y + _PAD) * pitch + _PAD :], image[y * columns :]
                    gain = gains[phase]
                    for x in range(columns):
                        target[x] = source[x] * gain
                done += rows * columns if phase else 0
            height, width = (height + 1) // 2, (width + 1) // 2


@kernel
def _inverse(
    values: Array, starts: Array, shapes: Array, steps: Array, reversible: bool, gains: Array, tiles: Array
) -> None:
    phases, mixed = _empty_phases(tiles), np.empty(tiles[0].size, tiles.dtype)
    for tile in range(len(tiles)):
        row, image = values[tile], tiles[tile].reshape(-1)
        low = row[starts[-2] :]
        for band in range(len(shapes) - 4, -1, -3):
            (rows, odd_columns), (odd_rows, columns) = shapes[band], shapes[band + 1]
            height, width = rows + odd_rows, columns + odd_columns
            # Borders are mirrored sample by sample, so the bands are first put back in their places.
            for y in range(height):
                even = row[starts[band + 1] :] if y % 2 else low
                odd = row[starts[band + y % 2 * 2] + y // 2 * odd_columns :]
                _weave(
                    even[y // 2 * columns :],
                    odd,
                    gains[y % 2 * 2],
                    gains[y % 2 * 2 + 1],
                    mixed[y * width :],
                    width,
                )
            pitch, size = _split(mixed, height, width, phases)
            _lift_axis(phases, size, pitch, True, steps, reversible)
            _lift_axis(phases, size, pitch, False, steps, reversible)
            for y in range(height):
                start, one = (y // 2 + _PAD) * pitch + _PAD, gains[1]
                _weave(
                    phases[y % 2 * 2, start:],
                    phases[y % 2 * 2 + 1, start:],
                    one,
                    one,
                    image[y * width :],
                    width,
                )
            low = image


@inner
def _weave(even: Array, odd: Array, even_gain: float, odd_gain: float, line: Array, width: int) -> None:
    for x in range(width // 2):
        line[2 * x], line[2 * x + 1] = even[x] * even_gain, odd[x] * odd_gain
    if width % 2:
        line[width - 1] = even[width // 2] * even_gain


@kernel
def _empty_phases(tiles: Array) -> Array:
    return np.empty((4, ((tiles.shape[1] + 1) // 2 + 2 * _PAD) * _pitch(tiles.shape[2])), tiles.dtype)


@inner
def _pitch(width: int) -> int:
    """The length of a phase's padded row, in whole vectors."""
    return ((width + 1) // 2 + 2 * _PAD + 7) // 8 * 8


@inner
def _mirror(index: int, length: int) -> np.uintp:
    index = abs(index)
    while index >= length:
        index = abs(2 * (length - 1) - index)
    return np.uintp(index)


@inner
def _split(image: Array, height: int, width: int, phases: Array) -> tuple[int, int]:
    """Fill the padded phases; returns their row length and their size."""
    rows, pitch = (height + 1) // 2 + 2 * _PAD, _pitch(width)
    for y in range(2 * rows):
        line = image[np.intp(_mirror(y - 2 * _PAD, height)) * width :]
        even, odd = phases[y % 2 * 2, y // 2 * pitch :], phases[y % 2 * 2 + 1, y // 2 * pitch :]
        inner_even, inner_odd = even[_PAD:], odd[_PAD:]
        for x in range(width // 2):
            inner_even[x], inner_odd[x] = line[2 * x], line[2 * x + 1]
        for edge in range(pitch - width // 2):
            x = edge if edge < _PAD else edge + width // 2
            even[x] = line[_mirror(2 * (x - _PAD), width)]
            odd[x] = line[_mirror(2 * (x - _PAD) + 1, width)]
    return pitch, rows * pitch


@inner
def _lift_axis(phases: Array, size: int, pitch: int, vertical: bool, steps: Array, reversible: bool) -> None:
    stride = pitch if vertical else 1
    for pair in range(2):
        even, odd = (pair, pair + 2) if vertical else (2 * pair, 2 * pair + 1)
        for step in range(len(steps)):
            sign, near, far, rounding = steps[step, 1], steps[step, 2], steps[step, 3], steps[step, 4]
            # An odd sample n lies between even samples n and n + 1; an even one between n - 1 and n.
            if steps[step, 0]:
                target, source = phases[odd, stride:], phases[even]
            else:
                target, source = phases[even, 2 * stride :], phases[odd]
            a, b, c, d = source, source[stride:], source[2 * stride :], source[3 * stride :]
            if reversible:
                for i in range(size - 3 * stride):
                    target[i] += sign * np.floor(near * (b[i] + c[i]) + far * (a[i] + d[i]) + rounding)
            elif far:
                for i in range(size - 3 * stride):
                    target[i] += sign * (near * (b[i] + c[i]) + far * (a[i] + d[i]))
            else:
                for i in range(size - 3 * stride):
                    target[i] += sign * near * (b[i] + c[i])
