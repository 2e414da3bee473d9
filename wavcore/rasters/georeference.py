"""From pixels to longitude and latitude and back, by a map projection or by RPCs. GDAL does both."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError, TransformWarning
from rasterio.transform import RPCTransformer

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.planes import mapped, translation

_WGS84 = "EPSG:4326"
_METRES_PER_DEGREE = 111_195


@dataclass
class Georeference(ABC):
    """Points that have no place on the Earth come out as NaN."""

    to_file: Array
    """From the pixels in use, which may be resampled, to the file's."""

    def ground(self, points: Array, heights: Array | None = None) -> Array:
        """Longitude and latitude. Only RPCs need heights, and take their own mean for any that is missing."""
        return _finite(self._ground(*self._in_file(points), heights))

    def pixels(self, places: Array, heights: Array | None = None) -> Array:
        return mapped(
            np.linalg.inv(self.to_file) @ translation(-0.5, -0.5), _finite(self._pixels(places, heights))
        )

    def resolution(self, point: Array) -> list[float] | None:
        """The metres that a pixel there spans in x and in y."""
        (_, latitude), *_ = places = self.ground(point + np.array([[0, 0], [1, 0], [0, 1]]))
        degrees = (places[1:] - places[0] + 180) % 360 - 180
        metres = _METRES_PER_DEGREE * np.hypot(degrees[:, 0] * np.cos(np.radians(latitude)), degrees[:, 1])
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

    def _ground(self, columns: Array, rows: Array, heights: Array | None) -> Any:
        return _reproject(self.crs, _WGS84, *mapped(self._matrix, np.column_stack([columns, rows])).T)

    def _pixels(self, places: Array, heights: Array | None) -> Any:
        return mapped(np.linalg.inv(self._matrix), _finite(_reproject(_WGS84, self.crs, *places.T))).T

    @property
    def _matrix(self) -> Array:
        return np.reshape(self.transform, (3, 3))


@dataclass
class Camera(Georeference):
    rpcs: Any

    def draped(self, points: Array, dem: str) -> Array:
        """As `ground`, where each line of sight meets a DEM."""
        with rasterio.open(dem) as file:
            units = {"RPC_HEIGHT_SCALE": str(file.scales[0]), "RPC_HEIGHT": str(file.offsets[0])}
        columns, rows = self._in_file(points)
        with self._transformer(RPC_DEM=dem, **units) as camera:
            return _finite(camera.xy(rows, columns, np.zeros(len(rows)), offset="ul"))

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
    def _transformer(self, **options: str) -> Iterator[Any]:
        with (
            warnings.catch_warnings(action="ignore", category=TransformWarning),
            RPCTransformer(
                self.rpcs, RPC_PIXEL_ERROR_THRESHOLD="1e-4", RPC_MAX_ITERATIONS="50", **options
            ) as camera,
        ):
            yield camera


def checked_dem(path: str | Path) -> str:
    """The absolute path of a file that can serve as a DEM."""
    path = Path(path).expanduser().resolve()
    try:
        with rasterio.open(path) as dem:
            if not dem.crs:
                raise WavdexError(f"The DEM {path} has no coordinate system.")
    except RasterioError as error:
        raise WavdexError(f"The DEM cannot be read: {error}") from None
    return str(path)


def _reproject(source: Any, target: Any, xs: Array, ys: Array) -> Any:
    try:
        return warp.transform(source, target, xs, ys)
    except CPLE_BaseError:  # another planet, or a point off the projection
        return np.full((2, len(xs)), np.nan)


def _finite(coordinates: Any) -> Array:
    points = np.column_stack(coordinates).astype(float)
    return np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)
