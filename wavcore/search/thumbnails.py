"""Tiles and scenes as 8-bit pictures: from the source while it is unchanged, and else from the store."""

from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.planes import Box
from wavcore.rasters.opening import open_views
from wavcore.rasters.radiometry import BYTE_LEVEL
from wavcore.search.hits import Hit
from wavcore.search.places import Place, Tile, Window, tile_at, tile_on, window_query
from wavcore.search.queries import Query
from wavcore.search.rebuilding import StoredTiles
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot

TILE_SIDE, SCENE_SIDE = 256, 1024
_MOST_REBUILT = 400  # tiles, for a picture of a whole scene


class Thumbnails:
    """Each is None if nothing is left to make it from."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot
        self._stored = StoredTiles(self._store, self._snapshot)
        self.tile = lru_cache(1024)(self._tile)
        self.scene = lru_cache(32)(self._scene)

    def _tile(self, row: int, view: str = "right") -> Array | None:
        """`view` is right, left (as it lies over the tile) or relief."""
        scene, *box = self._snapshot.tiles([row])[0].tolist()
        if view == "relief":
            heights = self._rebuilt(row, "heights")
            return (
                None
                if heights is None
                else cv2.applyColorMap(_stretched(heights), cv2.COLORMAP_VIRIDIS)[..., ::-1]
            )
        pixels = self._from_source(scene, Box(*box), TILE_SIDE) if view == "right" else None
        if pixels is None:
            pixels = self._rebuilt(row, *(["right"] if view == "right" else ["left", "compensated"]))
        if pixels is None and view == "left":
            with suppress(WavdexError):
                pixels = self._stored.left_view(row)
        return None if pixels is None else _shown(pixels, self._level(scene))

    def _scene(self, row: int) -> Array | None:
        scene, rows = self._snapshot.scene(row), self._snapshot.rows_of_scene(row)
        pixels = self._from_source(row, Box(0, 0, scene.width, scene.height), SCENE_SIDE)
        if pixels is None and 0 < len(rows) <= _MOST_REBUILT:
            scale = min(SCENE_SIDE / max(scene.width, scene.height), 1)
            pixels = np.full((round(scale * scene.height), round(scale * scene.width), 3), np.nan, np.float32)
            for tile, box in zip(rows, self._snapshot.tiles(rows)[:, 1:], strict=True):
                if (rebuilt := self._rebuilt(tile, "right")) is None:
                    return None
                x, y, width, height = box * scale
                part = pixels[int(y) : int(np.ceil(y + height)), int(x) : int(np.ceil(x + width))]
                part[:] = np.atleast_3d(cv2.resize(rebuilt, part.shape[1::-1], interpolation=cv2.INTER_AREA))
        return None if pixels is None else _shown(pixels, self._level(row))

    def example(self, example: Query | Tile | Hit | Place | Window, view: str = "right") -> Array | None:
        """A query from outside is shown as the archive's tiles are. Only those have a `view` to choose."""
        snapshot = self._snapshot
        if isinstance(example, Tile | Hit):
            return self.tile(tile_at(snapshot, example.scene, example.x, example.y), view)
        if isinstance(example, Place):
            return self.tile(tile_on(snapshot, example)[0], view)
        if isinstance(example, Window):
            example = window_query(snapshot.scene(snapshot.scene_row(example.scene)), example)[0]
        with open_views(example.views[:1]) as (image,):
            with suppress(WavdexError):  # it may be an ordinary picture
                image.choose(self._store.settings.band_numbers)
            box = image.box if example.window is None else Box(*map(int, example.window))
            if not box.area or box.inside(image.box) != box:
                return None
            level = image.white_level(example.white_level or self._store.settings.white_level, box)
            return _shown(image.picture(box, level, TILE_SIDE), level)

    def _from_source(self, row: int, box: Box, side: int) -> Array | None:
        scene = self._snapshot.scene(row)
        with suppress(WavdexError, OSError):
            if scene.is_unchanged(scene.paths[:1]):
                with open_views(scene.paths[:1], self._store.settings.band_numbers) as (view,):
                    return view.picture(box, self._level(row), side)
        return None

    def _rebuilt(self, row: int, *names: str) -> Array | None:
        with suppress(WavdexError):
            return next(iter(self._stored.images(row, names).values()), None)
        return None

    def _level(self, row: int) -> float:
        return self._snapshot.scene(row).white_levels[0]


def _shown(pixels: Array, level: float) -> Array:
    """Bytes are shown as they are. Deeper data rarely fills its range."""
    return (
        np.nan_to_num(pixels).clip(0, 255).round().astype(np.uint8)
        if level == BYTE_LEVEL
        else _stretched(pixels)
    )


def _stretched(pixels: Array) -> Array:
    known = pixels[~np.isnan(pixels)][::3]
    low, high = np.percentile(known, [1, 99]) if known.size else (0, 1)
    return (np.nan_to_num(pixels - low) * (255 / max(high - low, 1e-3))).clip(0, 255).astype(np.uint8)


def as_jpeg(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture[..., ::-1] if picture.ndim == 3 else picture)[1].tobytes()
