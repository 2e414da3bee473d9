"""From two open views to windows of them, and the geometry between those.

A small pair is registered whole. A large one gets a guide, a few ties over the whole scene, which
says where to read the left view for each block. The block then finds its own geometry.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.planes import Box, Plane, enlargement, fit_affine, mapped, translation
from wavcore.rasters import tiling
from wavcore.rasters.cameras import Cameras, overlay
from wavcore.rasters.reader import Raster
from wavcore.stereo import GRID, MARGIN, MAX_DISPARITY, Geometry, register
from wavcore.stereo.epipolar import fit_geometry
from wavcore.stereo.ties import has_texture

Guide = list[list[float]]
"""Ties, in the pixels of the files. With none, the georeferences or the views as given are the guide."""

STALE_RPCS = "Its RPCs do not fit its views, so they gave neither the geometry nor heights."
NO_OVERLAP = "The views do not overlap: no part of one was found in the other."
_LEAST_CONTEXT = 1024  # fewer pixels a side give few ties
_GUIDE_ERROR = 128
_PROBE = 512
_OVERVIEW_PIXELS = 1 << 21
_GUIDE_TIES = 200
_NEAREST_TIES = 7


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
    whole: bool
    note: str = ""

    @classmethod
    def read(
        cls, views: Sequence[Raster], levels: Sequence[float], region: Box, guide: Guide | None = None
    ) -> Self:
        """With enough context that the border of `region`, in the right view, does not show."""
        right, left = views
        if is_small(views):
            planes = [view.plane(view.box, level) for view, level in zip(views, levels, strict=True)]
            return cls(planes[0], planes[1], *_first_guess(views, right.box), whole=True)
        margins = (max(MARGIN, (_LEAST_CONTEXT - side) // 2) for side in region[2:])
        window = region.grown(next(margins), next(margins), GRID).inside(right.box)
        ties = np.reshape(find_guide(views) if guide is None else guide, (-1, 4))
        ties = np.hstack(
            [
                mapped(np.linalg.inv(view.to_file), ties[:, at : at + 2])
                for at, view in ((0, right), (2, left))
            ]
        )
        return cls._read_near(views, levels, window, ties)

    @classmethod
    def _read_near(cls, views: Sequence[Raster], levels: Sequence[float], window: Box, ties: Array) -> Self:
        guess, cameras, _ = _first_guess(views, window)
        if len(ties):
            guess = _guided(ties, window, guess, certain=cameras is not None)
        # Until the direction of the parallax is known, it may be any.
        reach = np.abs(guess.along) * MAX_DISPARITY if cameras or guess.follows_rows else [MAX_DISPARITY] * 2
        searched = window.grown(*(max(int(each), _GUIDE_ERROR) for each in reach))
        seen = Box.around(mapped(guess.affine, searched.corners)).grown(0, 0, GRID).inside(views[1].box)
        return cls(
            views[0].plane(window, levels[0]), views[1].plane(seen, levels[1]), guess, cameras, True, False
        )

    def align(self) -> bool:
        """Replace the guess by what the pixels show; returns whether the views can be taken to overlap.

        Cloud and water show nothing. The guess then stands, if it is vouched for or both views are blank.
        """
        found = self._register()
        if found and self.cameras and not self.cameras.explain(found.ties):
            self.cameras, self.note = None, STALE_RPCS
            found = fit_geometry(found.ties)
        self.geometry = found or self.geometry
        if found or self.vouched:
            return True
        return self.right.box == self.left.box and not (has_texture(self.right) or has_texture(self.left))

    def require_overlap(self) -> None:
        if not self.align():
            raise SceneError(NO_OVERLAP)

    @property
    def sign(self) -> int:
        """That of `Match`, or 0 without cameras."""
        return self.cameras.sign(self.geometry, self.right.box) if self.cameras else 0

    def _register(self) -> Geometry | None:
        if not self.left.box.area:
            return None
        return register(self.right, self.left, self.geometry, self.cameras is not None, search=self.whole)


def is_small(views: Sequence[Raster]) -> bool:
    return max(views[0].box[2:]) <= tiling.BLOCK and max(views[1].box[2:]) <= 1.5 * tiling.BLOCK


def find_guide(views: Sequence[Raster]) -> Guide:
    """From a few probes where the views lie as expected. Only if they do not is the whole scene read."""
    levels, scene = [view.own_level() for view in views], views[0].box
    xs, ys = ((np.linspace(0.1, 0.9, 3) * max(side - _PROBE, 0)).astype(int).tolist() for side in scene[2:])
    windows = dict.fromkeys(Box(x, y, _PROBE, _PROBE).inside(scene) for y in ys for x in xs)
    probes = (Pair._read_near(views, levels, window, np.empty((0, 4))) for window in windows)
    found = [probe.geometry.ties for probe in probes if probe.align() and len(probe.geometry.ties)]
    if 2 * len(found) <= len(windows):
        found = _overview_ties(views, levels, vouched=bool(found)) or found
    ties = np.concatenate([np.empty((0, 4)), *found])
    ties = ties[:: len(ties) // _GUIDE_TIES + 1]
    return (
        np.hstack([mapped(views[0].to_file, ties[:, :2]), mapped(views[1].to_file, ties[:, 2:])])
        .round(2)
        .tolist()
    )


def _overview_ties(views: Sequence[Raster], levels: Sequence[float], vouched: bool) -> list[Array]:
    factor = max(max(view.box.area for view in views) / _OVERVIEW_PIXELS, 1) ** 0.5
    small = [view.resized(*(max(round(side / factor), 1) for side in view.box[2:])) for view in views]
    right, left = (view.plane(view.box, level) for view, level in zip(small, levels, strict=True))
    guess, _, located = _first_guess(small, right.box)
    pair = Pair(right, left, guess, None, located or vouched, whole=True)
    pair.require_overlap()
    if not len(pair.geometry.ties):
        return []
    up = [
        enlargement(*np.divide(view.box[2:], each.box[2:])) for view, each in zip(views, small, strict=True)
    ]
    ties = pair.geometry.ties
    return [np.hstack([mapped(up[0], ties[:, :2]), mapped(up[1], ties[:, 2:])])]


def _first_guess(views: Sequence[Raster], window: Box) -> tuple[Geometry, Cameras | None, bool]:
    """By RPCs, else by map projections, else as given; and whether either puts the views over each other."""
    right, left = views
    cameras = Cameras(right.camera, left.camera) if right.camera and left.camera else None
    guess = cameras and cameras.guess(window, left.box)
    cameras = cameras if guess else None
    if not guess and right.projection and left.projection:
        affine = overlay(right.projection, left.projection, window)
        guess = None if affine is None else Geometry(affine)
    if not guess:
        return Geometry(), None, False
    return guess, cameras, guess.footprint(left.box).inside(window).area > 0


def _guided(ties: Array, window: Box, guess: Geometry, certain: bool) -> Geometry:
    """The scene's affine map, moved to suit the ties nearest to the window."""
    rights, lefts = ties[:, :2], ties[:, 2:]
    affine = fit_affine(rights, lefts)
    nearest = np.argsort(np.hypot(*(rights - window.centre).T))[:_NEAREST_TIES]
    affine = translation(*np.median((lefts - mapped(affine, rights))[nearest], axis=0)) @ affine
    angle = guess.angle if certain else fit_geometry(ties).angle
    return replace(guess, affine=affine, angle=angle)
