"""A part of the Earth, from a box or from GeoJSON, as one Shapely shape within -180 to 180."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError
from shapely.errors import ShapelyError
from shapely.geometry import shape as shape_of

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.locations import path_of
from wavcore.rasters.footprints import cut_at_antimeridian

_LONGEST_EDGE = 300  # degrees of longitude; a longer one is meant to go the other way round
_NOT_GEOJSON = "--within takes GeoJSON: a Feature, a FeatureCollection or a geometry."


def box_area(bbox: Sequence[float]) -> Any:
    """From west, south, east and north. West is the greater across the antimeridian."""
    if len(bbox) != 4 or not (max(abs(bbox[0]), abs(bbox[2])) <= 360 and -90 <= bbox[1] <= bbox[3] <= 90):
        raise WavdexError("--bbox is WEST,SOUTH,EAST,NORTH in degrees of longitude and latitude.")
    west, south, east, north = bbox
    return _joined([shapely.box(west, south, east + 360 * (east < west), north)])


def geojson_area(area: Any) -> Any:
    """From a file's name, GeoJSON as bytes or as a mapping, or anything with `__geo_interface__`."""
    if isinstance(area, str | os.PathLike):
        if not (path := path_of(area)).is_file():
            raise WavdexError(f"There is no file at {area} for --within.")
        area = path.read_bytes()
    try:
        geojson = _parsed(area) if isinstance(area, bytes) else getattr(area, "__geo_interface__", area)
        with np.errstate(invalid="ignore"):  # NaN is refused below
            shapes = shapely.force_2d(np.array([*_shapes(geojson)], object))
        # A GeoDataFrame keeps its CRS to itself, and GDAL names one as the GeoJSON of 2008 did.
        crs = getattr(area, "crs", None) or (geojson.get("crs") or {}).get("properties", {}).get("name")
    except ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError, ShapelyError:
        raise WavdexError(_NOT_GEOJSON) from None
    shapes = _in_degrees(shapes, crs) if crs else shapes
    if not (np.abs(shapely.get_coordinates(shapes)) <= (360, 90)).all():
        raise WavdexError("The area for --within must be in degrees, with longitude before latitude.")
    if (joined := _joined([*map(_unwrapped, shapes)])).is_empty:
        raise WavdexError("The GeoJSON for --within holds no geometry.")
    return joined


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)  # which heeds a byte order mark
    except UnicodeDecodeError:  # only names can be affected
        return json.loads(content.decode("latin-1"))


def _shapes(geojson: Mapping[str, Any]) -> Iterator[Any]:
    """Single points, lines and polygons."""
    match geojson["type"]:
        case "FeatureCollection":
            members = geojson["features"]
        case "GeometryCollection":
            members = geojson["geometries"]
        case "Feature":
            members = filter(None, [geojson["geometry"]])
        case _:
            yield from (part for part in shapely.get_parts(shape_of(geojson)) if not part.is_empty)
            return
    for member in members:
        yield from _shapes(member)


def _in_degrees(shapes: Array, crs: Any) -> Array:
    try:
        transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError:
        raise WavdexError(f"The area for --within has a CRS that PROJ does not know: {crs}.") from None
    return shapely.transform(shapes, lambda xy: np.transpose(transformer.transform(*xy.T.tolist())))


def _unwrapped(shape: Any) -> Any:
    """With longitudes that run on past 180, if it crosses the antimeridian without being cut there."""
    if not isinstance(shape, shapely.Polygon):
        return shapely.transform(shape, _running_on)
    shell, *holes = (_running_on(np.array(ring.coords)) for ring in shapely.get_rings(shape))
    middle = (shell[:, 0].min() + shell[:, 0].max()) / 2
    for hole in holes:
        hole[:, 0] += 360 * np.rint((middle - hole[:, 0].mean()) / 360)
    return shapely.Polygon(shell, holes)


def _running_on(points: Array) -> Array:
    """An edge from -180 to 180 does go all the way round, and so does a ring from pole to pole."""
    steps = np.diff(points[:, 0])
    turns = np.cumsum([0, *np.sign(steps) * ((np.abs(steps) > _LONGEST_EDGE) & (np.abs(steps) != 360))])
    is_closed = (points[0] == points[-1]).all()
    if (is_closed and turns[-1]) or np.ptp(points[:, 1]) > 90:
        return points
    return np.column_stack([points[:, 0] - 360 * turns, points[:, 1]])


def _joined(shapes: list[Any]) -> Any:
    valid = shapely.make_valid(np.array(shapes, object), method="structure")
    beyond = np.abs(shapely.bounds(valid)[:, ::2]).max(axis=1) > 180
    cut = (part for shape in valid[beyond] for part in cut_at_antimeridian(shape))
    shapely.prepare(area := shapely.union_all([*valid[~beyond], *cut]))
    return area
