"""From pixels to longitude and latitude and back, by a map projection (PROJ) or by RPCs (GDAL)."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from rasterio.errors import TransformWarning
from rasterio.transform import RPCTransformer

from wavcore.kernels import Array
from wavcore.planes import Box, mapped, translation

_WGS84 = "EPSG:4326"
_LEAST_MISFIT, _MOST_MISFIT, _MISFIT_SHARE = 8, 40, 0.03  # pixels, and of the image's side


def wrapped(degrees: Array) -> Array:
    """Longitudes, or differences of them, from -180 to 180."""
    return np.where(np.abs(degrees) > 180, (degrees + 180) % 360 - 180, degrees)


@dataclass
class Georeference(ABC):
    """Points that have no place on the Earth come out as NaN."""

    to_file: Array
    """From the pixels in use, which may be resampled, to the file's."""

    def ground(self, points: Array, heights: Array | None = None) -> Array:
        """Longitude and latitude. Only RPCs need heights, and take their own mean for any that is missing."""
        places = _finite(self._ground(*self._in_file(points), heights))
        places[:, 0] = wrapped(places[:, 0])
        return places

    def pixels(self, places: Array, heights: Array | None = None) -> Array:
        return mapped(
            np.linalg.inv(self.to_file) @ translation(-0.5, -0.5), _finite(self._pixels(places, heights))
        )

    def resolution(self, point: Array) -> list[float] | None:
        """The metres that a pixel there spans in x and in y."""
        from pyproj import Geod  # slow to import, and a picture with no place never needs it

        places = self.ground(point + np.array([[0, 0], [1, 0], [0, 1]]))
        metres = np.asarray(Geod(ellps="WGS84").inv(*places[[0, 0]].T, *places[1:].T)[2])
        return metres.tolist() if (metres > 0).all() else None

    def _in_file(self, points: Array) -> tuple[Array, Array]:
        """GDAL counts from a pixel's corner."""
        columns, rows = (mapped(self.to_file, points) + 0.5).T
        return columns, rows

    @abstractmethod
    def _ground(self, columns: Array, rows: Array, heights: Array | None) -> Any: ...

    @abstractmethod
    def _pixels(self, places: Array, heights: Array | None) -> Any: ...


@dataclass
class Projection(Georeference):
    crs: Any
    transform: Any
    shape: tuple[int, int]

    def _ground(self, columns: Array, rows: Array, heights: Array | None) -> Any:
        return _reproject(
            self.crs.to_wkt(), _WGS84, *mapped(self._matrix, np.column_stack([columns, rows])).T
        )

    def _pixels(self, places: Array, heights: Array | None) -> Any:
        on_map = _finite(_reproject(_WGS84, self.crs.to_wkt(), *places.T))
        if self.crs.is_geographic:  # its longitudes may run past 180
            middle = mapped(self._matrix, np.divide(self.shape[::-1], 2))[0]
            on_map[:, 0] = middle + wrapped(on_map[:, 0] - middle)
        return mapped(np.linalg.inv(self._matrix), on_map).T

    @property
    def _matrix(self) -> Array:
        return np.reshape(self.transform, (3, 3))


@dataclass
class Camera(Georeference):
    rpcs: Any

    def _ground(self, columns: Array, rows: Array, heights: Array | None) -> Any:
        with self._transformer() as camera:
            return camera.xy(rows, columns, self._or_own(heights, len(rows)), offset="ul")

    def _pixels(self, places: Array, heights: Array | None) -> Any:
        with self._transformer() as camera:
            return camera.rowcol(*places.T, self._or_own(heights, len(places)), op=np.positive)[::-1]

    def _or_own(self, heights: Array | None, count: int) -> Array:
        return np.nan_to_num(
            np.broadcast_to(np.nan if heights is None else heights, count), nan=self.rpcs.height_off
        )

    @contextmanager
    def _transformer(self) -> Iterator[Any]:
        with (
            warnings.catch_warnings(action="ignore", category=TransformWarning),
            RPCTransformer(self.rpcs, RPC_PIXEL_ERROR_THRESHOLD="1e-4", RPC_MAX_ITERATIONS="50") as camera,
        ):
            yield camera


@dataclass
class OrthoReady(Camera):
    """The camera of an image that was laid on a map at one height. The map serves where none is known."""

    projection: Projection

    def _ground(self, columns: Array, rows: Array, heights: Array | None) -> Any:
        on_map = self.projection._ground(columns, rows, None)
        if heights is None:
            return on_map
        return np.where(np.isnan(heights), on_map, super()._ground(columns, rows, heights))


def ortho_ready(camera: Camera, projection: Projection, image: Box) -> OrthoReady | None:
    """None unless the two agree at some height. RPCs that outlived an orthorectification do not."""
    places, middle = projection.ground(image.corners), camera.rpcs.height_off
    if np.isnan(places).any():
        return None
    low, high = (camera.pixels(places, np.full(4, middle + rise)) for rise in (0, 100))
    if not np.isfinite([low, high]).all():
        return None
    (rise,) = np.linalg.lstsq((high - low).reshape(-1, 1) / 100, (image.corners - low).ravel())[0]
    rise = np.clip(rise, *np.multiply([-1, 1], 2 * camera.rpcs.height_scale + 1000))
    misfit = np.abs(camera.pixels(places, np.full(4, middle + rise)) - image.corners).max()
    agree = misfit <= np.clip(_MISFIT_SHARE * max(image[2:]), _LEAST_MISFIT, _MOST_MISFIT)
    return OrthoReady(camera.to_file, camera.rpcs, projection) if agree else None


def _reproject(source: str, target: str, xs: Array, ys: Array) -> Any:
    transformer = _transformer(source, target)
    # As lists, since pyproj would take an array of one for a number.
    return transformer.transform(xs.tolist(), ys.tolist()) if transformer else np.full((2, len(xs)), np.nan)


@lru_cache(64)
def _transformer(source: str, target: str) -> Any:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError:  # another planet
        return None


def _finite(coordinates: Any) -> Array:
    points = np.column_stack(coordinates).astype(float)
    return np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)
