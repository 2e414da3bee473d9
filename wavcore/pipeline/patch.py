"""The way from pixels to signatures. Indexing and queries both take it, one patch of tiles at a time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self, cast

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Term, View
from wavcore.rasters.gaps import fill_gaps, mostly_data
from wavcore.rasters.reader import Raster
from wavcore.rasters.tiling import Box, bounds
from wavcore.settings import Settings
from wavcore.stereo import GRID, MARGIN, MATCHERS, MAX_DISPARITY, compensate
from wavcore.store.batches import DISPARITY, Product, coefficients_of, signatures_of
from wavcore.transforms import PackedSubbands, decompose

DISPARITY_STEPS = 32
"""Stored disparities are int16 multiples of one pixel over this."""


def stereo_windows(region: Box, scene: Box) -> tuple[Box, Box]:
    """What to read of the right and the left view, so that the border of `region` does not show."""
    right = region.grown(MARGIN, MARGIN, GRID, scene)
    return right, region.grown(MARGIN + MAX_DISPARITY, MARGIN, GRID, scene)


@dataclass
class Plane:
    """A window of one view."""

    box: Box
    pixels: Array

    def cut(self, tile: Box) -> Array:
        return self.pixels[tile.slices(self.box)]


def measure_disparity(right: Plane, left: Plane, matcher: str) -> Plane:
    views = fill_gaps(right.pixels), fill_gaps(left.pixels)
    return Plane(right.box, MATCHERS[matcher](*views, right.box.x - left.box.x))


@dataclass
class Patch:
    """Equal tiles from one region of a scene. Each stage adds `products`, named as the store names them."""

    settings: Settings
    tiles: list[Box]
    products: dict[str, Product] = field(default_factory=dict)
    planes: list[Plane] = field(default_factory=list)

    def read(self, views: Sequence[Raster], white_levels: Sequence[float]) -> Self:
        """Read the right view, and the left if given. Tiles that are mostly no-data are dropped."""
        region = bounds(self.tiles)
        windows = stereo_windows(region, views[0].box) if len(views) == 2 else (region,)
        self.planes = [
            Plane(window, view.grey(window, level))
            for view, window, level in zip(views, windows, white_levels, strict=True)
        ]
        self.tiles = [tile for tile in self.tiles if mostly_data(self.planes[0].cut(tile))]
        return self

    def match(self) -> None:
        right, left = self.planes
        disparity = measure_disparity(right, left, self.settings.disparity)
        disparity.pixels = np.rint(disparity.pixels * DISPARITY_STEPS).clip(-32767, 32767).astype(np.int16)
        self.products[DISPARITY] = np.stack([disparity.cut(tile) for tile in self.tiles])

    def decompose(self, views: Collection[View]) -> None:
        """Transform each tile on its own, so that a crop has the coefficients of its tile."""
        for view in views:
            subbands = decompose(self._stack(view), self.settings.wavelet, self.settings.levels)
            self.products[coefficients_of(view)] = subbands.pack()
        self.planes = []

    def fit(self, terms: Collection[Term]) -> None:
        views = {view for term in terms for view in term.views}
        subbands = {
            view: cast(PackedSubbands, self.products[coefficients_of(view)]).unpack() for view in views
        }
        for term in terms:
            self.products[signatures_of(term.name)] = term.fit(*(subbands[view] for view in term.views))

    def _stack(self, view: View) -> Array:
        if view == "disparity":
            return np.asarray(self.products[DISPARITY]) * np.float32(1 / DISPARITY_STEPS)
        if view == "compensated":
            left = self.planes[1]
            pixels = fill_gaps(left.pixels)
            tiles = zip(self.tiles, self._stack("disparity"), strict=True)
            return np.stack(
                [compensate(pixels[t.slices(left.box)[0]], u, t.x - left.box.x) for t, u in tiles]
            )
        plane = self.planes[view == "left"]
        return np.stack([fill_gaps(plane.cut(tile)) for tile in self.tiles])
