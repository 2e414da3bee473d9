"""The parts that methods are made of. A term is one model of one or two views of a tile."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, Self

from wavcore.kernels import Array
from wavcore.models import bgg, feng, ggd, sirv

View = Literal["right", "compensated", "left", "warped", "disparity", "visible"]
"""A single image counts as a right view.

`compensated` is the left image warped onto the right one and then transformed; `warped` has its
subbands warped instead. `visible` marks the coefficients that are not occluded.
"""


@dataclass(frozen=True)
class Term:
    name: str
    """Signatures are stored under it."""
    views: tuple[View, ...]
    fit: Callable[..., Array] = field(compare=False)
    divergences: Callable[[Array, Array], Array] = field(compare=False)
    probabilities: Callable[..., Array] | None = field(default=None, compare=False)
    estimators: Collection[str] = field(default=(), compare=False)
    """Those that `fit` takes, its default first."""
    of_pixels: bool = False
    """Whether `fit` takes tiles rather than their subbands."""
    least_band: int = 1
    """The side of the smallest subband that it can be fitted to."""

    @property
    def needs_pair(self) -> bool:
        return self.views != ("right",)

    def estimated_by(self, estimator: str) -> Self:
        if estimator not in list(self.estimators)[1:]:
            return self
        return replace(self, name=f"{self.name}+{estimator}", fit=partial(self.fit, estimator=estimator))

    def with_warped_subbands(self) -> Self:
        if "compensated" not in self.views:
            return self
        views = tuple("warped" if view == "compensated" else view for view in self.views)
        return replace(self, name=f"{self.name}+subband", views=views)


def gg(view: View) -> Term:
    # Relief finer than the matcher resolves is all alike, whether or not it came out as exactly zero.
    fit = partial(ggd.fit, floor=0.004 if view == "disparity" else 0)
    return Term(f"gg-{view}", (view,), fit, ggd.divergences, ggd.probabilities, ggd.ESTIMATORS)


def bivariate(name: str, *others: View) -> Term:
    return Term(
        f"bgg-{name}", ("right", *others), bgg.fit, bgg.divergences, bgg.probabilities, bgg.ESTIMATORS
    )


def spherical(window: int, pair: bool) -> Term:
    views: tuple[View, ...] = ("right", "compensated") if pair else ("right",)
    name = f"sirv-{'rdcl' if pair else 'right'}-{window**2 - 1}n"
    # A band must hold more whole windows than a vector has components.
    least = window + int(window * len(views) ** 0.5)
    fit = partial(sirv.fit, window=window)
    return Term(
        name,
        views,
        fit,
        sirv.divergences,
        sirv.probabilities,
        sirv.ESTIMATORS if pair else (),
        least_band=least,
    )


GG_RIGHT, GG_LEFT, GG_DISPARITY = gg("right"), gg("left"), gg("disparity")
EDGES = Term("edges-left", ("left",), feng.edge_histograms, feng.distances, of_pixels=True)
RELIEF_HISTOGRAM = Term(
    "histogram-disparity", ("disparity",), feng.relief_histograms, feng.distances, of_pixels=True
)
