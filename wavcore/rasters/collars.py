"""Constant fill round an image, which is a gap even where no tag says so."""

from collections import Counter
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from wavcore.kernels import Array
from wavcore.planes import Box

Fill = tuple[float, ...]
"""Its value in each band."""

# Pixels along the border. Other values than black need more, since a roof or a cloud can saturate.
_BLACK_RUN, _OTHER_RUN = 32, 128
_SHORTEST_RUN = 8
_SHARP = 4
_LONGEST_LINE = 2048


def border_lines(image: Box) -> list[Box]:
    """Where to look for fill: all round a small image, and at the corners and mid-sides of a large one."""

    def stretches(side: int) -> list[tuple[int, int]]:
        length = _LONGEST_LINE // 4
        starts = (0, (side - length) // 2, side - length)
        return [(0, side)] if side <= _LONGEST_LINE else [(start, length) for start in starts]

    rows = [Box(x, y, n, 1) for y in (0, image.height - 1) for x, n in stretches(image.width)]
    columns = [Box(x, y, 1, n) for x in (0, image.width - 1) for y, n in stretches(image.height)]
    return sorted(rows + columns, key=lambda line: line.y)


def fill_of(lines: Iterable[Array], lossy: bool) -> Fill | None:
    """The value that runs on furthest along some (bands, pixels) lines of an image's border, if any does.

    A `lossy` codec flattens smooth ground too, so then it must be black or white.
    """
    lengths = Counter[Fill]()
    for _, length, value in (run for line in lines for run in _runs(line)):
        long_enough = length >= (_OTHER_RUN if max(value) > 0 else _BLACK_RUN)
        if long_enough and (not lossy or set(value) in ({0}, {255})):
            lengths[value] += length
    return max(lengths, key=lengths.__getitem__, default=None)


def edge_values(bands: Array, gaps: Array | None) -> set[Fill]:
    """What may be fill in a (bands, height, width) window. Most have none, and need no more work."""
    return {
        value
        for side, line in enumerate(_edges(bands))
        for start, _, value in _runs(line)
        if gaps is None or not _edges(gaps)[side][start]
    }


def collar(bands: Array, fill: Fill, fringe: int) -> Array:
    """The pixels of a window that the fill reaches from its edge, and `fringe` pixels more."""
    same = np.logical_and.reduce([band == value for band, value in zip(bands, fill, strict=True)])
    count, regions = cv2.connectedComponents(same.view(np.uint8), connectivity=4)
    outer = np.zeros(count, np.uint8)
    for line, numbers in zip(_edges(bands), _edges(regions), strict=True):
        outer[[numbers[start] for start, _, value in _runs(line) if value == fill]] = 1
    found = _grown(outer[regions].view(bool), fringe)
    return np.zeros_like(found) if max(fill) > 0 and _fades_in(bands, fill, found) else found


def _fades_in(bands: Array, fill: Fill, found: Array) -> bool:
    """Whether the pixels round it are far nearer its value than the rest are, as round a burnt-out light."""
    rim, rest = _grown(found, 1) & ~found, ~found[::4, ::4]
    if not (rim.any() and rest.any()):
        return False
    near, far = (
        np.median(np.abs(each.T - np.array(fill))) for each in (bands[:, rim], bands[:, ::4, ::4][:, rest])
    )
    return bool(near < far / _SHARP)


def _grown(mask: Array, pixels: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).view(bool)


def _edges(pixels: Array) -> list[Array]:
    return [pixels[..., 0, :], pixels[..., -1, :], pixels[..., 0], pixels[..., -1]]


def _runs(line: Array) -> Iterator[tuple[int, int, Fill]]:
    """The start, length and value of each run that is not short."""
    starts = np.flatnonzero(np.append(True, (line[:, 1:] != line[:, :-1]).any(axis=0)))
    lengths = np.diff(starts, append=line.shape[1])
    for run in np.flatnonzero(lengths >= _SHORTEST_RUN):
        yield int(starts[run]), int(lengths[run]), tuple(line[:, starts[run]].tolist())
