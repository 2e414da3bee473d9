"""One linear map to 0..255 by a white level, with no clipping and no stretch per scene."""

import math
from collections.abc import Mapping

BYTE_LEVEL = 255.0
_BRIGHTEST_REFLECTANCE = 8.0  # glints and cloud tops exceed 1


def covering_level(peak: float, integer: bool) -> float:
    """The top of the smallest bit depth that holds `peak`: 4095 for 3041, and 1 for reflectances."""
    if not integer and peak <= _BRIGHTEST_REFLECTANCE:
        return 1.0
    return 2.0 ** math.ceil(math.log2(max(peak, BYTE_LEVEL) + 1)) - 1


def white_level(dtype: str, own: float | None, archive_levels: Mapping[str, float]) -> float | None:
    """The user's `own` level, else 255 for bytes, else the archive's for that type, if it has one yet."""
    return own or (BYTE_LEVEL if dtype == "uint8" else archive_levels.get(dtype))
