"""One linear map to 0..255 by a white level, with no clipping and no stretch per scene."""

import math
from collections.abc import Mapping

BYTE_LEVEL = 255.0


def covering_level(peak: float, integer: bool) -> float:
    """The top of the smallest bit depth that holds `peak`: 1 for reflectances, 4095 for 3041."""
    bits = math.ceil(math.log2(max(peak, 1) + 1))
    return 2.0 ** max(bits, 8 if integer else 1) - 1


def white_level(dtype: str, own: float | None, archive_levels: Mapping[str, float]) -> float | None:
    """The user's `own` level, else 255 for bytes, else the archive's for that type, if it has one yet."""
    return own or (BYTE_LEVEL if dtype == "uint8" else archive_levels.get(dtype))
