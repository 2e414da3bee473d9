"""A term is one model of one or two views of a tile."""

import hashlib
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Self

import cv2
import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.metrics.learning import Metric

View = Literal[
    "right", "colour", "picture", "compensated", "left", "warped", "disparity", "height", "visible"
]
"""A single image counts as a right view.

`colour` is the right view's two colour differences, at half its size.
`picture` is the right view in red, green and blue, of shape (height, width, 3); it may be all grey.
`compensated` is the left image warped onto the right one and then transformed; `warped` has its
subbands warped instead. `visible` marks the coefficients that are not occluded.
`disparity` is the relief in pixels, less its mean plane. `height` is the relief in metres, if both
views have RPCs, and is otherwise the same.
"""


@dataclass(frozen=True)
class ModelFile:
    """A file that a term needs, such as a network's weights. Its hash keeps stored signatures comparable."""

    locate: Callable[[], Path]
    """Gives its path on this machine."""
    sha256: str

    def checked_path(self) -> Path:
        return _checked(self.locate(), self.sha256)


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
    model_file: ModelFile | None = field(default=None, compare=False)
    """If there is one, `fit` gets its path as `model`."""
    scales: tuple[float, ...] = ()
    """If there are any, `fit` gets the tiles at each, and its results are joined. Needs `of_pixels`."""
    prepare: Callable[[Array], Any] | None = field(default=None, compare=False)
    """What `fit` gets in place of the first view. Terms with the same function share its result."""
    fetch: Callable[[], object] | None = field(default=None, compare=False)
    """Gets what it needs onto this machine, or says why not, before any tile is described."""
    most_enlarged: float = field(default=math.inf, compare=False)
    """An image that was enlarged by more than this lacks the detail, and so the term."""
    revision: int = 1
    """Goes up when the meaning of its signatures changes, so that a store fits them again."""

    def __post_init__(self) -> None:
        if self.scales and not self.of_pixels:
            raise WavdexError(f"The term {self.name} has scales, so it needs `of_pixels=True`.")

    @classmethod
    def of(cls, model: ModuleType, *views: View, name: str = "", **fields: Any) -> Self:
        """From a module like those of `wavcore.models`. It needs only `fit` and `divergences`."""
        offered = {
            "fit": model.fit,
            "divergences": model.divergences,
            "probabilities": getattr(model, "probabilities", None),
            "estimators": getattr(model, "ESTIMATORS", ()),
            "sketch": getattr(model, "sketch", None),
        }
        return cls(name or "-".join([model.__name__.rpartition(".")[2], *views]), views, **offered | fields)

    def get_ready(self) -> None:
        """Raises if this machine cannot fit it."""
        if self.model_file:
            self.model_file.checked_path()
        if self.fetch:
            self.fetch()

    def signatures(self, *views: Any) -> Array:
        """Of shape (tiles, bands, parameters). Scales add bands, or features if a metric is learned."""
        fit = partial(self.fit, model=self.model_file.checked_path()) if self.model_file else self.fit
        if not self.scales:
            return fit(*views)
        fitted = [fit(*(_reduced(view, scale) for view in views)) for scale in self.scales]
        return np.concatenate(fitted, axis=2 if self.learn else 1)

    @property
    def needs_pair(self) -> bool:
        return not set(self.views) <= {"right", "colour", "picture"}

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


def with_heights(term: Term, name: str) -> Term:
    """A term of the disparity, with its like of the heights under this name."""
    return replace(
        term, revision=2, in_metres=replace(term, name=name, views=("height",), needs_cameras=True)
    )


def _reduced(tiles: Array, scale: float) -> Array:
    size = [max(round(side * scale), 1) for side in tiles.shape[:-3:-1]]
    planes = [
        cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in tiles.reshape(-1, *tiles.shape[-2:])
    ]
    return np.reshape(planes, (*tiles.shape[:-2], *size[::-1]))


@cache
def _checked(path: Path, sha256: str) -> Path:
    try:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise WavdexError(f"The model file {path} cannot be read: {error.strerror}.") from None
    if found != sha256:
        raise WavdexError(
            f"The model file {path} is not the one that its method names: its SHA-256 is {found}."
        )
    return path
