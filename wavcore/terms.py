"""The parts that methods are made of. A term is one model of one or two views of a tile."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from types import ModuleType
from typing import Any, Literal, Self

import numpy as np

from wavcore.kernels import Array
from wavcore.models import feng, ggd, gsp, invariant, oriented, sirv
from wavcore.models.variations import under_compression
from wavcore.search.learning import (
    Metric,
    euclidean_distances,
    learn_ranges,
    learn_whitening,
    squared_distances,
)
from wavcore.transforms import decompose

View = Literal["right", "colour", "compensated", "left", "warped", "disparity", "height", "visible"]
"""A single image counts as a right view.

`colour` is the right view's two colour differences, at half its size.
`compensated` is the left image warped onto the right one and then transformed; `warped` has its
subbands warped instead. `visible` marks the coefficients that are not occluded.
`disparity` is the relief in pixels, less its mean plane. `height` is the relief in metres, if both
views have RPCs, and is otherwise the same.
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
    least_tile: int = 1
    learn: Callable[[Iterable[Array]], Metric | None] | None = field(default=None, compare=False)
    """From an archive's signatures, in parts, to the metric that they go through before `divergences`."""
    sketch: Callable[[Array], Array] | None = field(default=None, compare=False)
    """Vectors whose squared distance is near a small divergence, for the index of a large archive."""
    levels: tuple[int, ...] = field(default=(), compare=False)
    """That of each feature, where a learned metric mixes them."""
    standardised: bool = field(default=False, compare=False)
    """Whether its tiles first lose their gain and offset, so that it needs no white level."""
    needs_cameras: bool = field(default=False, compare=False)
    in_metres: Term | None = field(default=None, compare=False)
    """The same model of heights, which stands in for it between two tiles that both have those."""
    revision: int = 1
    """Goes up when the meaning of its signatures changes, so that a store fits them again."""

    @classmethod
    def of(cls, model: ModuleType, *views: View, name: str = "", **fields: Any) -> Self:
        """From a module of `wavcore.models`. It needs only `fit` and `divergences`."""
        offered = {
            "fit": model.fit,
            "divergences": model.divergences,
            "probabilities": getattr(model, "probabilities", None),
            "estimators": getattr(model, "ESTIMATORS", ()),
            "sketch": getattr(model, "sketch", None),
        }
        return cls(name or "-".join([model.__name__.rpartition(".")[2], *views]), views, **offered | fields)

    @property
    def needs_pair(self) -> bool:
        return not set(self.views) <= {"right", "colour"}

    @property
    def is_relief(self) -> bool:
        return self.views in (("disparity",), ("height",))

    @property
    def part(self) -> str:
        """What users are told that it stands for."""
        return "relief" if self.is_relief else "colour" if "colour" in self.views else "texture"

    def suits(self, pair: bool, colour: bool) -> bool:
        return (pair or not self.needs_pair) and (colour or "colour" not in self.views)

    def estimated_by(self, estimator: str) -> Self:
        if estimator not in list(self.estimators)[1:]:
            return self
        return replace(
            self,
            name=f"{self.name}+{estimator}",
            fit=partial(self.fit, estimator=estimator),
            in_metres=self.in_metres and self.in_metres.estimated_by(estimator),
        )

    def with_warped_subbands(self) -> Self:
        if "compensated" not in self.views:
            return self
        views = tuple("warped" if view == "compensated" else view for view in self.views)
        return replace(self, name=f"{self.name}+subband", views=views)


def gg(view: View) -> Term:
    # Relief finer than the matcher resolves is all alike, whether or not it came out as exactly zero.
    fit = partial(ggd.fit, floor=0.004 if view == "disparity" else 0)
    return Term.of(ggd, view, name=f"gg-{view}", fit=fit)


def with_heights(term: Term, name: str) -> Term:
    """A term of the disparity, with its like of the heights under this name."""
    return replace(
        term, revision=2, in_metres=replace(term, name=name, views=("height",), needs_cameras=True)
    )


def spherical(window: int, pair: bool) -> Term:
    views: tuple[View, ...] = ("right", "compensated") if pair else ("right",)
    name = f"sirv-{'rdcl' if pair else 'right'}-{window**2 - 1}n"
    # A band must hold more whole windows than a vector has components.
    least = window + int(window * len(views) ** 0.5)
    fit = partial(sirv.fit, window=window)
    return Term.of(
        sirv, *views, name=name, fit=fit, estimators=sirv.ESTIMATORS if pair else (), least_band=least
    )


def pyramid(name: str, describe: Callable[..., Array], estimators: Collection[str] = ()) -> Term:
    fit = partial(_each_tile, describe)
    return Term(
        name,
        ("right",),
        fit,
        euclidean_distances,
        estimators=estimators,
        of_pixels=True,
        least_tile=16,
        learn=learn_ranges,
        sketch=_flat,
    )


def gaussianized(orientations: int) -> Term:
    return pyramid(f"gsp-{orientations}", partial(gsp.features, orientations=orientations), gsp.ESTIMATORS)


def block(
    name: str, describe: Callable[..., Array], size: int, *views: View, levels: tuple[int, ...] = ()
) -> Term:
    """A part of one of our signatures, which the learned metric brings to `size` numbers."""
    fit, learn = partial(_each_tile, describe, dtype=np.float16), partial(learn_whitening, size=size)
    return Term(
        name,
        views,
        fit,
        squared_distances,
        of_pixels=True,
        least_tile=16,
        learn=learn,
        sketch=_flat,
        levels=levels,
    )


def picture_block(
    name: str, describe: Callable[..., Array], layout: oriented.Block, size: int, *views: View
) -> Term:
    """A block of wavcov that describes pictures, whatever their gain, offset and compression."""
    term = block(name, partial(under_compression, describe), size, *views, levels=layout.levels)
    return replace(term, standardised=True, revision=2)


def _each_tile(
    describe: Callable[..., Array], *views: Array, dtype: type = np.float32, **options: str
) -> Array:
    rows = [np.atleast_2d(describe(*planes, **options)) for planes in zip(*views, strict=True)]
    return np.clip(rows, np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)


def _flat(signatures: Array) -> Array:
    return signatures[:, 0]


def _fit_db4(tiles: Array) -> Array:
    return ggd.fit(decompose(tiles, "db4", levels=4).pack().unpack())


GG_RIGHT, GG_LEFT, GG_DISPARITY = gg("right"), gg("left"), with_heights(gg("disparity"), "gg-height")
EDGES = Term("edges-left", ("left",), feng.edge_histograms, feng.distances, of_pixels=True)
RELIEF_HISTOGRAM = with_heights(
    Term("histogram-disparity", ("disparity",), feng.relief_histograms, feng.distances, of_pixels=True),
    "histogram-height",
)
GG_DB4 = Term(
    "gg-db4", ("right",), _fit_db4, ggd.divergences, of_pixels=True, least_tile=64, sketch=ggd.sketch
)
PORTILLA_SIMONCELLI = pyramid("ps", gsp.portilla_simoncelli)
WAVCOV = (
    picture_block("wavcov-texture", oriented.texture, oriented.TEXTURE, 96, "right"),
    picture_block("wavcov-colour", oriented.colour, oriented.COLOUR, 64, "right", "colour"),
    picture_block("wavcov-left", oriented.other_view, oriented.OTHER_VIEW, 64, "right", "compensated"),
    with_heights(
        block("wavcov-relief", oriented.relief, 32, "disparity", levels=oriented.RELIEF.levels),
        "wavcov-height",
    ),
)
WAVCOV_RI = (
    block("wavcov-ri-texture", invariant.texture, 64, "right"),
    block("wavcov-ri-colour", invariant.colour, 32, "right", "colour"),
    with_heights(block("wavcov-ri-relief", invariant.relief, 32, "disparity"), "wavcov-ri-height"),
)
