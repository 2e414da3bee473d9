"""Windows of a pair's two views, and what their pixels show of the geometry between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.models.contrast import usual_range
from wavcore.planes import Plane
from wavcore.rasters.cameras import Cameras
from wavcore.stereo import Geometry, Match, measure, register
from wavcore.stereo.parallax import frame_camera_lean, unmatched
from wavcore.stereo.ties import has_texture

NO_TEXTURE = "The views share no texture, so its relief is unknown and any pointing error remains."
_STALE_RPCS = "Its RPCs do not fit its views, so they gave neither the geometry nor heights."
NO_OVERLAP = "The views do not overlap: no part of one was found in the other."
_NEARLY_ALL = 0.7
_LEAST_SPREAD, _USUAL_SPREAD, _MOST_SPREAD = 8, 128, 512


class Guide(NamedTuple):
    """With no ties, the georeferences or the views as they lie are all there is to go by."""

    ties: Sequence[Sequence[float]] = ()
    """In the pixels of the files."""
    up: Sequence[float] = (0, 0)
    """The direction in the right view along which higher ground is matched further on, if known."""


@dataclass
class Pair:
    """Windows of the right and the left view."""

    right: Plane
    left: Plane
    geometry: Geometry
    """A guess, until `align`."""
    cameras: Cameras | None
    vouched: bool
    """Whether something besides these pixels says that the views overlap."""
    guide: Guide | None = None
    """None if these are the entire views."""
    notes: list[str] = field(default_factory=list)

    def align(self) -> bool:
        """Replace the guess by what the pixels show; returns whether the views can be taken to overlap.

        Cloud and water show nothing. The guess then stands, if it is vouched for or both views are blank.
        """
        search, (right, left) = self.guide is None, self._matchable
        found = register(right, left, self.geometry, self.cameras is not None, search)
        if found and self.cameras and not self.cameras.explain(found.ties):
            self.cameras = None
            self.notes.append(_STALE_RPCS)
            found = register(right, left, Geometry(found.affine), search=search)
        self.geometry = found or self.geometry
        if not found and not (self.guide and self.guide.ties):
            self.notes.append(NO_TEXTURE)
        if found or self.vouched:
            return True
        return self.right.box == self.left.box and not (has_texture(self.right) or has_texture(self.left))

    @cached_property
    def _matchable(self) -> tuple[Plane, Plane]:
        return _in_grey_levels(self.right), _in_grey_levels(self.left)

    def upward(self, lean: float) -> Array:
        """The direction in the right view along which higher ground is matched further on."""
        return measure(*self._matchable, self.geometry, lean=lean).sign * self.geometry.along

    def require_overlap(self) -> None:
        if not self.align():
            raise SceneError(NO_OVERLAP)

    @property
    def lean(self) -> float:
        """What is known of which way is up, as `match` takes it."""
        if self.cameras:
            return self.cameras.sign(self.geometry, self.right.box)
        if self.guide:
            return round(np.dot(self.geometry.along, self.guide.up))
        return frame_camera_lean(self.geometry.ties, self.right.box, self.left.box)

    def measure(self, matcher: str = "sgm") -> Match:
        """With no ties and next to no matches, the relief would be invented, so it is taken as flat."""
        found = measure(*self._matchable, self.geometry, matcher, self.lean)
        nothing = not len(self.geometry.ties) and found.occluded.mean() > _NEARLY_ALL
        return unmatched(self.right.box) if nothing else found


def _in_grey_levels(view: Plane) -> Plane:
    """The matchers' floors suit bytes, so a view of far more or less contrast is rescaled for them."""
    sample = view.pixels[::7, ::7]
    low, high = usual_range(known) if (known := sample[~np.isnan(sample)]).size else (0, 0)
    if low == high or _LEAST_SPREAD <= high - low <= _MOST_SPREAD:
        return view
    return Plane(view.box, (view.pixels - np.float32(low)) * np.float32(_USUAL_SPREAD / (high - low)))
