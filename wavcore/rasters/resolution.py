"""One ground resolution for an archive, so that a subband means one size on the ground."""

import math
import statistics
from collections.abc import Iterable, Sequence
from fractions import Fraction

_CLEARLY = 1.25
_MOST_FINER, _MOST_COARSER = 16, 8


def common_resolution(resolutions: Iterable[Sequence[float]]) -> float | None:
    """The median scene's. Of two in the middle it is the coarser, since detail cannot be added."""
    sizes = [math.sqrt(x * y) for x, y in resolutions]
    return float(f"{statistics.median_high(sizes):.3g}") if sizes else None


def differs(resolution: Sequence[float] | None, common: float | None) -> bool:
    """Whether a scene's metres per pixel, in x and y, are clearly not the archive's."""
    return bool(
        resolution and common and any(not 1 / _CLEARLY < each / common < _CLEARLY for each in resolution)
    )


def working_size(
    size: Sequence[int], resolution: Sequence[float] | None, common: float | None, least_side: int
) -> tuple[int, int]:
    """The width and height at which an image is described.

    It keeps its own if it is near the common resolution, too far from it, or would get too small.
    """
    if resolution and common and differs(resolution, common):
        # A simple ratio keeps whole pixels whole, where a measured one is a hair off.
        gains = [Fraction(each / common).limit_denominator(20) for each in resolution]
        width, height = (round(side * gain) for side, gain in zip(size, gains, strict=True))
        in_reach = all(1 / _MOST_FINER / _CLEARLY < gain < _MOST_COARSER * _CLEARLY for gain in gains)
        if in_reach and min(width, height) >= least_side:
            return width, height
    return size[0], size[1]
