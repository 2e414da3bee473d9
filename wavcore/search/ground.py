"""Tiles on the ground near one spot, where the Earth may be taken as flat. It needs no Shapely or PROJ."""

import numpy as np

from wavcore.kernels import Array

_RADIUS = 6_371_000  # metres


def in_space(places: Array) -> Array:
    """Longitudes and latitudes as metres from the Earth's centre, which know no antimeridian or pole."""
    lon, lat = np.moveaxis(np.radians(places), -1, 0)
    return _RADIUS * np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def in_tile(tiles: Array, points: Array) -> Array:
    """Points of shape (..., n, 3), counted in sides of a tile (..., 5, 3) from its centre. Both `in_space`.

    A point as far above or below a tile as it is wide, such as its antipode, gets NaN.
    """
    first, second, third, fourth = np.moveaxis(tiles[..., 1:, :], -2, 0)
    down, across = (second - first + third - fourth) / 2, (fourth - first + third - second) / 2
    normal = np.cross(down, across)
    with np.errstate(divide="ignore", invalid="ignore"):
        area = np.linalg.norm(normal, axis=-1, keepdims=True)
        duals = [np.cross(normal, down) / area**2, np.cross(across, normal) / area**2, normal / area**1.5]
        found = (points - tiles[..., :1, :]) @ np.stack(duals, axis=-1)
        return np.where(np.abs(found[..., 2:]) < 1, found[..., :2], np.nan)


def shared_with_tile(corners: Array) -> Array:
    """For polygons (n, corner, 2) `in_tile`: what each has in common with it, as a share of the smaller.

    Pressing an outline into the tile leaves just that area, if its edges are broken at the tile's sides.
    """
    starts = corners[:, :, None]
    edges = np.roll(starts, -1, axis=1) - starts
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.concatenate([(side - starts) / edges for side in (-0.5, 0.5)], axis=3)[:, :, 0]
        breaks = np.sort(np.nan_to_num(crossings).clip(0, 1))[..., None]
        outlines = np.concatenate([starts, starts + breaks * edges], axis=2).reshape(len(corners), -1, 2)
        return _area(outlines.clip(-0.5, 0.5)) / np.minimum(_area(corners), 1)


def _area(outlines: Array) -> Array:
    x, y = np.moveaxis(outlines, 2, 0)
    return np.abs((x * np.roll(y, 1, axis=1) - y * np.roll(x, 1, axis=1)).sum(axis=1)) / 2
