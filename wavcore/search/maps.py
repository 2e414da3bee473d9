"""The likeness of every tile that a search looked at, as a raster on the ground."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from pyproj import CRS, Transformer
from rasterio.transform import Affine

from wavcore.errors import WavdexError
from wavcore.kernels import Array, kernel
from wavcore.outputs.geotiffs import cloud_optimised
from wavcore.rasters.georeference import wrapped
from wavcore.rasters.opening import open_views
from wavcore.search.filters import Scope
from wavcore.search.ground import in_space
from wavcore.search.results import Results
from wavcore.settings import Settings
from wavcore.sources.scenes import Scene
from wavcore.store.snapshots import Snapshot, in_parts

MOST_CELLS, MOST_SIDE = 1 << 26, 1 << 15
_AMPLE_CELLS = 1 << 22  # beyond which cells grow, as far as tiles can still be told apart
_CELLS_PER_TILE, _LEAST_PER_STRIDE = 32, 2  # each way
_SAMPLE = 4096
_ONE_PROJECTION = 1_500_000  # metres across, within which one zone's map serves all scenes
_NARROW_IT = "Choose fewer with --in-scene, --where, --bbox or --within."


class _Grid(NamedTuple):
    shape: tuple[int, int]
    to_cells: Affine
    """From the units in which corners are given."""


def likeness_map(settings: Settings, results: Results) -> tuple[bytes, list[str]]:
    """A float32 COG of the tiles that the search's filters leave, and notes on any that it lacks."""
    if not results.likeness:
        raise WavdexError("These results are a copy. Search again to map them.")
    snapshot = results.likeness.snapshot
    allowed = Scope(snapshot, results.filters).allowed()
    count = snapshot.count if allowed is None else np.count_nonzero(allowed)
    if not count:
        raise WavdexError("The filters leave no tile, so there is nothing to map.")
    if count * _LEAST_PER_STRIDE**2 > MOST_CELLS:
        raise WavdexError(f"{count:,} tiles are too many for one map. {_NARROW_IT}")
    rows = np.arange(count) if allowed is None else np.flatnonzero(allowed)
    owners, is_placed = snapshot.numbering.scenes(rows), np.array(snapshot.table.column("placed")) > 0
    scenes = np.flatnonzero(np.bincount(owners))
    if not is_placed[scenes].any():
        if len(scenes) > 1:
            raise WavdexError(
                f"These {len(scenes):,} scenes have no place on Earth, so they cannot share a map. "
                "Name one with --in-scene to map its pixels."
            )
        return _on_pixels(snapshot, results, rows, snapshot.scene(int(scenes[0]))), []
    unplaced = np.count_nonzero(~is_placed[scenes])
    note = f"The map lacks {unplaced:,} of the scenes, since they have no place on Earth."
    return _on_the_ground(snapshot, settings, results, rows[is_placed[owners]]), [note] * bool(unplaced)


def _on_pixels(snapshot: Snapshot, results: Results, rows: Array, scene: Scene) -> bytes:
    """It lies over the scene's right file, pixel for pixel unless that is huge."""
    step = math.ceil(math.sqrt(scene.width * scene.height / MOST_CELLS))
    grid = _Grid((-(-scene.height // step), -(-scene.width // step)), Affine.scale(1 / step))
    boxes = snapshot.tiles(rows)[:, None, 1:]
    corners = boxes[..., :2] + boxes[..., 2:] * np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
    transform = _own_frame(scene)[1] @ ~grid.to_cells
    return cloud_optimised(_painted(snapshot, results, rows, corners, grid), None, transform)


def _on_the_ground(snapshot: Snapshot, settings: Settings, results: Results, rows: Array) -> bytes:
    """By the stored footprints, so it needs no source and agrees with the hits, also for RPCs."""
    sample = snapshot.places(rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int)])
    sample = sample[~np.isnan(sample).any(axis=(1, 2))]
    if not len(sample):
        raise WavdexError("The filters leave no tile with a place on Earth, so there is nothing to map.")
    first, last = snapshot.numbering.scenes(rows[[0, -1]]).tolist()
    across = float(np.linalg.norm(np.ptp(in_space(sample).reshape(-1, 3), axis=0)))
    crs = _choose_crs(_own_frame(snapshot.scene(first))[0], first == last, sample, across)
    _grid_for(_projected(sample, crs), settings, across)  # to refuse before every tile is read
    corners = np.concatenate([_projected(snapshot.places(part), crs) for part in in_parts(rows)])
    known = np.isfinite(corners).all(axis=(1, 2))
    grid = _grid_for(corners[known], settings, across)
    values = _painted(snapshot, results, rows[known], corners[known], grid)
    return cloud_optimised(values, crs.to_wkt(), ~grid.to_cells)


def _own_frame(scene: Scene) -> tuple[CRS | None, Affine]:
    """The CRS and transform of its right file, as far as that is still there."""
    with suppress(WavdexError, OSError), open_views(scene.paths[:1]) as (view,):
        return CRS(view.dataset.crs.to_wkt()).to_2d() if view.projection else None, view.dataset.transform
    return None, Affine.identity()


def _choose_crs(own: CRS | None, is_one_scene: bool, places: Array, across: float) -> CRS:
    """The first scene's own if it suits all; else that of their UTM zone or pole, or degrees if none can."""
    is_local, is_cut = across < _ONE_PROJECTION, np.ptp(places[..., 0]) > 180
    if own and (not is_cut if own.is_geographic else is_local or is_one_scene):
        return own
    if not is_local:
        return CRS.from_epsg(4326)
    x, y, z = in_space(places[:, 0]).mean(axis=0)
    lon, lat = np.degrees([math.atan2(y, x), math.atan2(z, math.hypot(x, y))])
    zone = 61 if abs(lat) > 80 else int(lon + 180) // 6 % 60 + 1  # 61 stands for the polar maps
    return CRS.from_epsg((32600 if lat >= 0 else 32700) + zone)


def _projected(places: Array, crs: CRS) -> Array:
    """Each tile's four corners."""
    transformer = Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    points = np.stack(transformer.transform(places[..., 0], places[..., 1]), axis=-1)
    points[~np.isfinite(points)] = np.nan
    if crs.is_geographic:  # a tile stays whole across the antimeridian
        points[..., 0] = points[:, :1, 0] + wrapped(points[..., 0] - points[:, :1, 0])
    return points[:, 1:]


def _grid_for(corners: Array, settings: Settings, across: float) -> _Grid:
    """North up, with a whole number of cells to the stride."""
    low, high = np.nanmin(corners, axis=(0, 1)), np.nanmax(corners, axis=(0, 1))
    side = np.nanmin(np.median(np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2), axis=1))
    stride = side * settings.stride / settings.tile
    strides = np.maximum((high - low) / stride, 1)
    finest = min(
        _CELLS_PER_TILE * settings.stride / settings.tile,
        math.sqrt(_AMPLE_CELLS / strides.prod()),
        MOST_SIDE / strides.max(),
    )
    cell = float(f"{stride / 2 ** int(math.log2(max(finest, _LEAST_PER_STRIDE))):.8g}")
    width, height = np.ceil((high - low) / cell - 0.01).astype(int).tolist()
    if width * height > MOST_CELLS or max(width, height) > MOST_SIDE:
        raise WavdexError(
            f"These scenes spread over {across / 1000:,.0f} km, so a map that shows each tile would have "
            f"{width:,} x {height:,} pixels. {_NARROW_IT}"
        )
    return _Grid((height, width), ~Affine(cell, 0, low[0], 0, -cell, high[1]))


def _painted(snapshot: Snapshot, results: Results, rows: Array, corners: Array, grid: _Grid) -> Array:
    """Within a scene a cell takes the tile in which it is most central, and among scenes the greatest."""
    likeness = results.likeness.scores(rows)
    matrix, values = np.reshape(grid.to_cells, (3, 3)), np.full(grid.shape, np.nan, np.float32)
    corners = corners @ matrix[:2, :2].T + matrix[:2, 2]
    known = np.flatnonzero(~np.isnan(likeness))
    owners = snapshot.numbering.scenes(rows[known])
    for own in filter(len, np.split(known, np.flatnonzero(np.diff(owners)) + 1)):
        low = np.floor(corners[own].min(axis=(0, 1))).clip(0).astype(int)
        high = np.ceil(corners[own].max(axis=(0, 1))).astype(int)
        part = values[low[1] : high[1], low[0] : high[0]]
        tiles = _most_central(corners[own] - low, *part.shape)
        np.fmax(part, np.append(likeness[own], np.nan).astype(np.float32)[tiles], out=part)
    return values


@kernel
def _most_central(corners: Array, height: int, width: int) -> Array:
    """For each cell, the tile whose centre is nearest among those that hold the cell's own; or -1."""
    found, centres = np.full((height, width), -1, np.int32), corners.sum(axis=1) / 4
    for tile in range(len(corners)):
        xs, ys = corners[tile, :, 0], corners[tile, :, 1]
        for row in range(max(int(ys.min()), 0), min(int(ys.max()) + 1, height)):
            for column in range(max(int(xs.min()), 0), min(int(xs.max()) + 1, width)):
                x, y, lefts, rights = column + 0.5, row + 0.5, 0, 0
                for end in range(4):
                    start = (end + 3) % 4
                    turn = (xs[end] - xs[start]) * (y - ys[start]) - (ys[end] - ys[start]) * (x - xs[start])
                    lefts, rights = lefts + (turn > 1e-3), rights + (turn < -1e-3)
                if lefts and rights:
                    continue
                rival, gap = found[row, column], math.hypot(x - centres[tile, 0], y - centres[tile, 1])
                if rival < 0 or gap < math.hypot(x - centres[rival, 0], y - centres[rival, 1]):
                    found[row, column] = tile
    return found
