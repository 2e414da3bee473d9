"""Tiles and scenes as 8-bit pictures: from the source while it is unchanged, and else from the store."""

from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.pipeline.planning import scene_levels
from wavcore.pipeline.stored import StoredTiles
from wavcore.planes import Box
from wavcore.rasters.radiometry import BYTE_LEVEL
from wavcore.rasters.reader import open_views
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot

TILE_SIDE, SCENE_SIDE = 256, 1024
_MOST_REBUILT = 400  # tiles, for a picture of a whole scene


class Thumbnails:
    """Each is None if nothing is left to make it from."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot
        self._stored = StoredTiles(store, snapshot)
        self.tile = lru_cache(1024)(self._tile)
        self.scene = lru_cache(32)(self._scene)

    def _tile(self, row: int, view: str = "right") -> Array | None:
        """`view` is right, left (as it lies over the tile) or relief."""
        scene, *box = self._snapshot.tiles[row].tolist()
        if view == "relief":
            heights = self._rebuilt(row, "heights")
            return (
                None
                if heights is None
                else cv2.applyColorMap(stretched(heights), cv2.COLORMAP_VIRIDIS)[..., ::-1]
            )
        pixels = self._from_source(scene, Box(*box), TILE_SIDE) if view == "right" else None
        if pixels is None:
            pixels = self._rebuilt(row, *(["right"] if view == "right" else ["left", "compensated"]))
        if pixels is None and view == "left":
            with suppress(WavdexError):
                pixels = self._stored.left_view(row)
        return None if pixels is None else self._shown(scene, pixels)

    def _scene(self, row: int) -> Array | None:
        scene, rows = self._snapshot.scene(row), self._snapshot.rows_of_scene(row)
        pixels = self._from_source(row, Box(0, 0, scene.width, scene.height), SCENE_SIDE)
        if pixels is None and 0 < len(rows) <= _MOST_REBUILT:
            scale = min(SCENE_SIDE / max(scene.width, scene.height), 1)
            pixels = np.full((round(scale * scene.height), round(scale * scene.width), 3), np.nan, np.float32)
            for tile in rows:
                if (rebuilt := self._rebuilt(tile, "right")) is None:
                    return None
                x, y, width, height = self._snapshot.tiles[tile, 1:] * scale
                part = pixels[int(y) : int(np.ceil(y + height)), int(x) : int(np.ceil(x + width))]
                part[:] = np.atleast_3d(cv2.resize(rebuilt, part.shape[1::-1], interpolation=cv2.INTER_AREA))
        return None if pixels is None else self._shown(row, pixels)

    def _from_source(self, row: int, box: Box, side: int) -> Array | None:
        scene, scale = self._snapshot.scene(row), min(side / max(box[2:]), 1)
        with suppress(WavdexError, OSError):
            if scene.is_unchanged(scene.paths[:1]):
                with open_views(scene.paths[:1], self._store.settings.band_numbers) as (view,):
                    small = view.resized(*(max(round(scale * each), 1) for each in view.box[2:]))
                    window = Box(
                        *(round(scale * each) for each in box[:2]),
                        *(max(round(scale * each), 1) for each in box[2:]),
                    )
                    if (window := window.inside(small.box)).area:
                        return small.picture(window, scene_levels(scene, self._store)[0])
        return None

    def _rebuilt(self, row: int, *names: str) -> Array | None:
        with suppress(WavdexError):
            return next(iter(self._stored.images(row, names).values()), None)
        return None

    def _shown(self, row: int, pixels: Array) -> Array:
        """Bytes are shown as they are. Deeper data rarely fills its range."""
        if scene_levels(self._snapshot.scene(row), self._store)[0] == BYTE_LEVEL:
            return np.nan_to_num(pixels).clip(0, 255).round().astype(np.uint8)
        return stretched(pixels)


def stretched(pixels: Array) -> Array:
    known = pixels[~np.isnan(pixels)][::3]
    low, high = np.percentile(known, [1, 99]) if known.size else (0, 1)
    return (np.nan_to_num(pixels - low) * (255 / max(high - low, 1e-3))).clip(0, 255).astype(np.uint8)


def as_jpeg(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture[..., ::-1] if picture.ndim == 3 else picture)[1].tobytes()
