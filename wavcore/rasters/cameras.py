"""What the georeferences of two views say of their geometry, and which camera files went unused."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wavcore.kernels import Array
from wavcore.planes import Box, fit_affine, mapped, translation
from wavcore.rasters.georeference import Camera, Georeference
from wavcore.rasters.reader import Raster
from wavcore.stereo import Geometry
from wavcore.stereo.epipolar import angle_of

_LEAST_PARALLAX = 1e-4  # pixels per metre; with less, the views share one viewpoint
_MOST_POINTING_ERROR = 100
_MOST_SCATTER = 3
_STRAY_TILE = "Its RPCs were not used: they are the whole product's, and its DIM file must say where it lies."
_SIDECARS = (".geom", ".rpb", ".rpc", "_rpc.txt", "_rpc.xml", ".tsai", ".cam")


@dataclass(frozen=True)
class Cameras:
    """The RPCs of both views."""

    right: Camera
    left: Camera

    def guess(self, right: Box, left: Box) -> Geometry | None:
        """With the ground at the height where the views overlap most; None if there is no parallax."""
        affine, rise = overlay(self.right, self.left, right), self._rise(right.centre[None])[0]
        if affine is None or not np.hypot(*rise) > _LEAST_PARALLAX:
            return None
        span = 2 * self.right.rpcs.height_scale
        climb = np.clip((left.centre - mapped(affine, right.centre)) @ rise / (rise @ rise), -span, span)
        return Geometry(
            translation(*climb * rise) @ affine, angle_of(np.linalg.solve(affine[:2, :2], rise).tolist())
        )

    def sign(self, geometry: Geometry, right: Box) -> int:
        """1 if higher ground has the greater disparity, else -1."""
        return 1 if self._rise(right.centre[None])[0] @ geometry.affine[:2, :2] @ geometry.along > 0 else -1

    def heights(self, rights: Array, lefts: Array) -> Array:
        """Metres above the ellipsoid, by triangulation."""
        heights, rise = np.full(len(rights), float(self.right.rpcs.height_off)), self._rise(rights)
        for _ in range(3):
            heights += ((lefts - self._to_left(rights, heights)) * rise).sum(axis=1) / (rise**2).sum(axis=1)
        return heights

    def explain(self, ties: Array) -> bool:
        """Whether ties bear these RPCs out. They do not if a view was cut or warped and kept its old ones."""
        rights, lefts = ties[:, :2], ties[:, 2:]
        heights = self.heights(rights, lefts)
        errors = lefts - self._to_left(rights, heights)
        pointing = np.median(errors, axis=0)
        return bool(
            np.hypot(*pointing) < _MOST_POINTING_ERROR
            and np.median(np.hypot(*(errors - pointing).T)) < _MOST_SCATTER
            and abs(np.median(heights) - self.right.rpcs.height_off) < 2 * self.right.rpcs.height_scale + 1000
        )

    def _to_left(self, rights: Array, heights: Array) -> Array:
        return self.left.pixels(self.right.ground(rights, heights), heights)

    def _rise(self, rights: Array) -> Array:
        """How far each point moves in the left view for a metre of height."""
        low, high = (self._to_left(rights, self.right.rpcs.height_off + step) for step in (-50, 50))
        return (high - low) / 100


def overlay(right: Georeference, left: Georeference, box: Box) -> Array | None:
    """The affine map of a part of the right view to the same ground in the left, if there is one."""
    lefts = left.pixels(right.ground(box.corners))
    if not (np.abs(lefts) < 1e8).all():
        return None
    affine = fit_affine(box.corners, lefts)
    return affine if 1 / 64 < abs(np.linalg.det(affine)) < 64 else None


def unused_cameras(views: Sequence[Raster]) -> list[str]:
    """Notes on camera files that GDAL does not read, and on RPCs that have no partner."""
    without = [view.path for view in views if view.path and not (view.camera or view.is_stray_tile)]
    names = {name for path in without for name in _camera_files(path)}
    notes = [f"Not used, since GDAL reads no RPCs there: {', '.join(sorted(names))}."] if names else []
    notes += [_STRAY_TILE] * any(view.is_stray_tile for view in views)
    if len({view.camera is None for view in views}) == 2:
        notes.append("Only one view has RPCs, so they gave neither the geometry nor heights.")
    return notes


def _camera_files(path: Path) -> list[str]:
    names = [path.stem + each for suffix in _SIDECARS for each in (suffix, suffix.upper())]
    names += [
        f"RPC_{path.stem.removeprefix('IMG_')}.XML",
        f"rpc_{path.stem.removeprefix('img_')}.xml",
        "calib.txt",
    ]
    return list({name.lower(): name for name in names if path.with_name(name).is_file()}.values())
