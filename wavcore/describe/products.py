"""Products: what the stages make for each tile, under the names that the store keeps them by."""

from wavcore.kernels import Array
from wavcore.methods import Term
from wavcore.quantize import Coded
from wavcore.transforms import PackedSubbands

Product = Array | PackedSubbands | Coded
"""A row for each tile: of its relief, its place, the coefficients of a view, or the signatures of a term."""

DISPARITY, MAPS = "disparity", "maps"
RELIEF = DISPARITY, "occluded", MAPS
PLACES, SIGNATURES = "places", "signatures"


def coefficients_of(view: str) -> str:
    return f"coefficients/{view}"


def signatures_of(term: Term) -> str:
    return f"{SIGNATURES}/{term.name}" + f"@{term.revision}" * (term.revision > 1)
