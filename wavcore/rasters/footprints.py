"""Tiles as shapes in longitude and latitude, whole across the antimeridian and round the poles."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from pyproj import Geod

from wavcore.kernels import Array
from wavcore.rasters.georeference import wrapped

_STRAIGHT = 1.0  # degrees of longitude, within which an edge is drawn as one line


def footprint(centre: Sequence[float], corners: Sequence[Sequence[float]]) -> Any:
    """A Shapely polygon as RFC 7946 wants it: anticlockwise, and cut in two at the antimeridian."""
    ring = np.array([*corners, corners[0]])
    if np.isclose(np.diff(ring, axis=0), 0, atol=1e-9).any(axis=1).all():  # along meridians and parallels
        ring[:, 0] = centre[0] + wrapped(ring[:, 0] - centre[0])
    else:
        ring = np.vstack([*(_edge(*ends) for ends in pairwise(ring)), ring[:1]])
        ring[:, 0] = np.unwrap(ring[:, 0], period=360)
    if abs(ring[-1, 0] - ring[0, 0]) > 180:  # it goes round a pole
        pole = np.copysign(90, centre[1])
        ring = np.vstack([ring, [ring[-1, 0], pole], [ring[0, 0], pole]])
    shape = shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)
    if np.abs(ring[:, 0]).max() > 180:
        parts = cut_at_antimeridian(shape)
        shape = shapely.union_all(parts[shapely.area(parts) > 0], grid_size=1e-10)
    return shapely.orient_polygons(shape)


def cut_at_antimeridian(shape: Any) -> Array:
    """The parts of a valid shape whose longitudes may run past 180, each brought within -180 to 180."""
    turns = [shapely.transform(shape, lambda xy, by=by: np.add(xy, [by, 0])) for by in (-720, -360, 0, 360)]
    return shapely.get_parts(shapely.intersection(turns, shapely.box(-180, -90, 180, 90)))


def footprints(places: Array) -> Array:
    """That of each tile, from the longitude and latitude of its centre and corners; None for NaN."""
    shapes, placed = np.full(len(places), None), ~np.isnan(places).any(axis=(1, 2))
    plain = placed & (np.ptp(places[..., 0], axis=1) < _STRAIGHT)
    shapes[plain] = shapely.orient_polygons(shapely.polygons(places[plain, 1:]))
    for row in np.flatnonzero(placed & ~plain):
        shapes[row] = footprint(places[row, 0].tolist(), places[row, 1:].tolist())
    return shapes


def outline(shapes: Sequence[Any] | Array) -> Any:
    """One shape that covers these, or None for none. A hull would span the globe across the antimeridian."""
    if not len(shapes):
        return None
    hull = shapely.convex_hull(shapely.geometrycollections(shapes))
    return hull if hull.bounds[2] - hull.bounds[0] <= 180 else shapely.union_all(shapes)


def _edge(start: Array, end: Array) -> Array:
    """The points of a geodesic, less its end."""
    if not (count := int(abs(wrapped(end[0] - start[0])) / _STRAIGHT)):
        return start[None]
    return np.array([start, *Geod(ellps="WGS84").npts(start[0], start[1], end[0], end[1], 4 * count)])


def reaching(places: Array, shape: Any) -> Array:
    """Which tiles reach into a shape within -180 to 180, from `places` as `footprints` takes them."""
    placed, inside = np.flatnonzero(~np.isnan(places).any(axis=(1, 2))), np.zeros(len(places), bool)
    west, south, east, north = shape.bounds
    lons, lats = np.moveaxis(places[placed], 2, 0)
    off_middle = np.abs(wrapped(lons[:, 0] - (west + east) / 2))
    reach = np.abs(wrapped(lons - lons[:, :1])).max(axis=1)
    # Only a tile that may be on the edge, or one so wide that its sides bend, needs its true shape.
    sure = shapely.intersects_xy(shape, lons[:, 0], lats[:, 0])
    near = (
        (off_middle <= (east - west) / 2 + reach) & (lats.max(axis=1) >= south) & (lats.min(axis=1) <= north)
    )
    inside[placed[sure]] = True
    doubtful = placed[~sure & (near | (2 * reach >= _STRAIGHT))]
    inside[doubtful] = shapely.intersects(shape, footprints(places[doubtful]))
    return inside
