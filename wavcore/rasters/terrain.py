"""Where a camera's lines of sight meet a digital elevation model (DEM)."""

import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wavcore.errors import SceneError, WavdexError
from wavcore.kernels import Array
from wavcore.planes import Box
from wavcore.rasters.georeference import Camera
from wavcore.rasters.opening import open_views
from wavcore.rasters.reader import Raster

_STEPS = 64  # along each line of sight
_MOST_SIDE = 2048
_MARGIN = 20  # metres, for peaks and pits that the first steps passed over


def checked_dem(path: str | Path) -> str:
    """The absolute path of a file that can serve as a DEM."""
    path = Path(path).expanduser().resolve()
    try:
        with open_views([path], [1]) as (dem,):
            if not dem.projection:
                raise WavdexError(f"The DEM {path} has no coordinate system.")
            _above_ellipsoid(dem, dem.projection.ground(dem.box.centre[None]), np.zeros(1))
    except SceneError as error:
        raise WavdexError(f"The DEM cannot be used. {error}") from None
    return str(path)


def ground_heights(camera: Camera, points: Array, dem: str) -> Array:
    """Metres above the ellipsoid at which some pixels see the DEM; NaN where they miss it."""
    reach = 2 * camera.rpcs.height_scale + 1000
    low, high = camera.rpcs.height_off - reach, camera.rpcs.height_off + reach
    heights = np.full(len(points), np.nan)
    with open_views([dem], [1]) as (file,):
        # First over every height that the camera allows, and then finely over those that are there.
        for _ in range(2):
            steps = np.linspace(high, low, _STEPS)
            places = camera.ground(np.tile(points, (_STEPS, 1)), steps.repeat(len(points)))
            ground = _above_ellipsoid(file, places, _sample(file, places)).reshape(_STEPS, -1)
            if np.isnan(ground).all():
                return heights
            low, high = np.nanmin(ground) - _MARGIN, np.nanmax(ground) + _MARGIN
            heights = np.where(np.isnan(found := _first_crossing(steps, ground)), heights, found)
    return heights


def _first_crossing(steps: Array, ground: Array) -> Array:
    """For each column of ground heights under a line of sight that descends by these steps."""
    clearance = steps[:, None] - ground
    crosses = (clearance[:-1] > 0) & (clearance[1:] <= 0)
    step, point = crosses.argmax(axis=0), np.arange(ground.shape[1])
    above, below = clearance[step, point], clearance[step + 1, point]
    share = np.divide(above, above - below, out=np.full_like(above, np.nan), where=crosses.any(axis=0))
    return steps[step] + share * (steps[1] - steps[0])


def _sample(dem: Raster, places: Array) -> Array:
    """Its own values at longitudes and latitudes; NaN outside it and in its voids."""
    from scipy.ndimage import map_coordinates  # slow to import, and few runs need it

    assert dem.projection
    values, pixels = np.full(len(places), np.nan), dem.projection.pixels(places)
    if not (inside := dem.box.holds(pixels)).any():
        return values
    if (side := max(Box.around(pixels[inside])[2:])) > _MOST_SIDE:
        return _sample(
            dem.preview(*(max(each * _MOST_SIDE // (2 * side), 1) for each in dem.box[2:])), places
        )
    window = Box.around(pixels[inside]).inside(dem.box)
    rows_and_columns = (pixels[inside] - window[:2]).T[::-1]
    values[inside] = map_coordinates(
        dem.numbers(window, True).pixels, rows_and_columns, order=1, mode="nearest"
    )
    return values


def _above_ellipsoid(dem: Raster, places: Array, values: Array) -> Array:
    """A DEM that names no vertical system is taken to be so already."""
    assert dem.projection
    if not (conversion := _conversion(dem.projection.crs.to_wkt())):
        return values
    heights = np.asarray(conversion.transform(*places.T, values)[2])
    return np.where(np.isfinite(heights), heights, np.nan)


@lru_cache(4)
def _conversion(wkt: str) -> Any:
    """Without its geoid grid, PROJ would pass heights through unchanged, up to 100 m off."""
    from pyproj import CRS, datadir
    from pyproj.crs import CompoundCRS
    from pyproj.transformer import TransformerGroup

    vertical = next((part for part in CRS(wkt).sub_crs_list if part.is_vertical), None)
    if not vertical:
        return None
    with warnings.catch_warnings(action="ignore"):
        source = CompoundCRS(vertical.name, ["EPSG:4326", vertical])
        ways = TransformerGroup(source, "EPSG:4979", always_xy=True, allow_ballpark=False)
    if ways.transformers:
        return ways.transformers[0]
    grids = [grid.short_name for way in ways.unavailable_operations for grid in way.grids]
    folder = datadir.get_user_data_dir()  # type: ignore[attr-defined]
    remedy = f"Put PROJ's grid {grids[0]} in {folder}, or give" if grids else "Give"
    raise SceneError(
        f"Its heights are above a geoid ({vertical.name}), and RPCs need them above the ellipsoid. "
        f"{remedy} a DEM of ellipsoidal heights."
    )
