"""From two open views to windows of them, and the geometry between those.

A small pair is registered whole. For a large one, a guide says where to read the left view for each
block, and the block then finds its own geometry.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.models.contrast import usual_range
from wavcore.planes import Box, Plane, fit_affine, mapped, mapped_ties, translation
from wavcore.rasters import tiling
from wavcore.rasters.cameras import Cameras, overlay
from wavcore.rasters.radiometry import BYTE_LEVEL
from wavcore.rasters.reader import Raster
from wavcore.stereo import GRID, MARGIN, MAX_DISPARITY, Geometry, Match, measure, register
from wavcore.stereo.epipolar import angle_of
from wavcore.stereo.parallax import frame_camera_lean, unmatched
from wavcore.stereo.ties import has_texture

NO_TEXTURE = "The views share no texture, so its relief is unknown and any pointing error remains."
_STALE_RPCS = "Its RPCs do not fit its views, so they gave neither the geometry nor heights."
NO_OVERLAP = "The views do not overlap: no part of one was found in the other."
AS_STORED = BYTE_LEVEL, BYTE_LEVEL
"""White levels for views that are only matched, which needs none."""
_LEAST_CONTEXT = 1024  # fewer pixels a side give few ties
_GUIDE_ERROR = 128
_NEAREST_TIES = 7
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

    @classmethod
    def read(cls, views: Sequence[Raster], levels: Sequence[float], region: Box, guide: Guide) -> Self:
        """With enough context that the border of `region`, in the right view, does not show."""
        if is_small(views):
            return cls.entire(views, levels)
        sideways, vertically = (max(MARGIN, (_LEAST_CONTEXT - side) // 2) for side in region[2:])
        return cls.near(views, levels, region.grown(sideways, vertically, GRID).inside(views[0].box), guide)

    @classmethod
    def entire(cls, views: Sequence[Raster], levels: Sequence[float]) -> Self:
        right, left = (view.plane(view.box, level) for view, level in zip(views, levels, strict=True))
        return cls(right, left, *_first_guess(views, right.box))

    @classmethod
    def around(cls, views: Sequence[Raster], levels: Sequence[float], window: Box) -> Self:
        """A window of the right view, and the same ground in the left, to search as if they were all."""
        guess, cameras, vouched = _first_guess(views, window)
        seen = Box.around(mapped(guess.affine, window.corners)).inside(views[1].box)
        return cls(
            views[0].plane(window, levels[0]), views[1].plane(seen, levels[1]), guess, cameras, vouched
        )

    @classmethod
    def near(cls, views: Sequence[Raster], levels: Sequence[float], window: Box, guide: Guide) -> Self:
        """A window of the right view, and all of the left that it may match."""
        guess, cameras, _ = _first_guess(views, window)
        if guide.ties:
            ties = mapped_ties([np.linalg.inv(view.to_file) for view in views], np.array(guide.ties))
            guess = Geometry(_local_affine(ties, window), guess.angle if cameras else angle_of(guide.up))
        # Until the direction of the parallax is known, it may be any.
        reach = np.abs(guess.along) * MAX_DISPARITY if cameras or guess.follows_rows else [MAX_DISPARITY] * 2
        searched = window.grown(*(max(int(each), _GUIDE_ERROR) for each in reach))
        seen = Box.around(mapped(guess.affine, searched.corners)).grown(0, 0, GRID).inside(views[1].box)
        return cls(
            views[0].plane(window, levels[0]), views[1].plane(seen, levels[1]), guess, cameras, True, guide
        )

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


def is_small(views: Sequence[Raster]) -> bool:
    return max(views[0].box[2:]) <= tiling.BLOCK and max(views[1].box[2:]) <= 1.5 * tiling.BLOCK


def _in_grey_levels(view: Plane) -> Plane:
    """The matchers' floors suit bytes, so a view of far more or less contrast is rescaled for them."""
    sample = view.pixels[::7, ::7]
    low, high = usual_range(known) if (known := sample[~np.isnan(sample)]).size else (0, 0)
    if low == high or _LEAST_SPREAD <= high - low <= _MOST_SPREAD:
        return view
    return Plane(view.box, (view.pixels - np.float32(low)) * np.float32(_USUAL_SPREAD / (high - low)))


def _first_guess(views: Sequence[Raster], window: Box) -> tuple[Geometry, Cameras | None, bool]:
    """By RPCs, else by map projections, else as given; and whether either puts the views over each other."""
    right, left = views
    cameras = Cameras(right.camera, left.camera) if right.camera and left.camera else None
    guess = cameras.guess(window, left.box) if cameras else None
    cameras = cameras if guess else None
    if not guess and right.projection and left.projection:
        affine = overlay(right.projection, left.projection, window)
        guess = None if affine is None else Geometry(affine)
    if not guess:
        return Geometry(), None, False
    return guess, cameras, guess.footprint(left.box).inside(window).area > 0


def _local_affine(ties: Array, window: Box) -> Array:
    """The scene's, moved to suit the ties nearest to the window."""
    rights, lefts = ties[:, :2], ties[:, 2:]
    affine = fit_affine(rights, lefts)
    nearest = np.argsort(np.hypot(*(rights - window.centre).T))[:_NEAREST_TIES]
    return translation(*np.median((lefts - mapped(affine, rights))[nearest], axis=0)) @ affine
