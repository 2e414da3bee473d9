"""The methods: each a weighted sum of terms, and each term one model of some views of a tile."""

from wavcore.methods.method import Method, Signatures
from wavcore.methods.table import (
    DEFAULT,
    DEFAULT_FOR_IMAGES,
    DEFAULT_FOR_PAIRS,
    FUSED,
    METHODS,
    OUR_OWN,
    comparison,
    is_known,
    terms_of,
)
from wavcore.methods.term import ModelFile, Term, View, with_heights
from wavcore.methods.terms import GG_DISPARITY, GG_LEFT, GG_RIGHT, LAYOUT, MEANING, NETWORK_GAIN, PARTS
from wavcore.methods.variants import method_named, with_relief

__all__ = [
    "DEFAULT",
    "DEFAULT_FOR_IMAGES",
    "DEFAULT_FOR_PAIRS",
    "FUSED",
    "GG_DISPARITY",
    "GG_LEFT",
    "GG_RIGHT",
    "LAYOUT",
    "MEANING",
    "METHODS",
    "NETWORK_GAIN",
    "OUR_OWN",
    "PARTS",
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
