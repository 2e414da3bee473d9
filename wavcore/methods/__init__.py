"""The methods: each a weighted sum of terms, and each term one model of some views of a tile."""

from wavcore.methods.method import Method, Signatures
from wavcore.methods.table import (
    DEFAULT_FOR_IMAGES,
    DEFAULT_FOR_PAIRS,
    METHODS,
    OUR_OWN,
    comparison,
    is_known,
    terms_of,
)
from wavcore.methods.term import ModelFile, Term, View, with_heights
from wavcore.methods.terms import GG_DISPARITY, GG_LEFT, GG_RIGHT
from wavcore.methods.variants import method_named, with_relief

__all__ = [
    "DEFAULT_FOR_IMAGES",
    "DEFAULT_FOR_PAIRS",
    "GG_DISPARITY",
    "GG_LEFT",
    "GG_RIGHT",
    "METHODS",
    "OUR_OWN",
    "Method",
    "ModelFile",
    "Signatures",
    "Term",
    "View",
    "comparison",
    "is_known",
    "method_named",
    "terms_of",
    "with_heights",
    "with_relief",
]
