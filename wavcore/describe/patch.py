"""A patch of tiles, and what each stage does to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, cast

import numpy as np

from wavcore.describe.products import MAPS, PLACES, RELIEF, Product, coefficients_of, signatures_of
from wavcore.describe.recipe import Recipe
from wavcore.gaps import fill_gaps, mostly_data
from wavcore.kernels import Array
from wavcore.methods import View
from wavcore.models.contrast import standard_colour, standard_grey
from wavcore.pairs.pair import NO_TEXTURE, Guide, Pair
from wavcore.pairs.windows import read_region
from wavcore.planes import Box, Plane, bounds
from wavcore.quantize import Coded, Encoder, Layer
from wavcore.rasters.georeference import Camera, Georeference
from wavcore.rasters.radiometry import as_rgb
from wavcore.rasters.reader import Raster
from wavcore.rasters.terrain import ground_heights
from wavcore.settings import Settings
from wavcore.stereo import Geometry, Match
from wavcore.stereo.compensation import visible_coefficients, warp_subbands
from wavcore.stereo.given import adopt, agrees
from wavcore.stereo.parallax import unmatched
from wavcore.stereo.relief import Relief
from wavcore.transforms import PackedSubbands, Subbands, decompose, reconstruct, synthesis_gains
from wavcore.transforms.downsampling import downsample

_COLOUR_COST = 2  # an error there covers four pixels, at about half the weight of one in grey
_DOUBTFUL_DISPARITY = (
    "Its own disparity was used, but does not agree with its views. Check its view, sign and scale, "
    "and that the pair is rectified."
)


@dataclass
class Patch:
    """Equal tiles from one region of a scene. Each stage adds `products`, named as the store names them."""

    settings: Settings
    recipe: Recipe
    tiles: list[Box]
    enlarged: float = 1.0
    """How many times over, to bring its scene to the archive's resolution."""
    products: dict[str, Product] = field(default_factory=dict)
    planes: list[Plane] = field(default_factory=list)
    pair: Pair | None = None
    notes: list[str] = field(default_factory=list)
    error: Exception | None = None
    _georeference: Georeference | None = None
    _colour: Array | None = None
    _given: tuple[Plane, bool] | None = None

    def read(self, views: Sequence[Raster], levels: Sequence[float], guide: Guide) -> None:
        """Read what the recipe needs of the views. Tiles that are mostly no-data are dropped."""
        region = bounds(self.tiles)
        if self.recipe.match:
            self.pair = read_region(views, levels, region, guide)
            self.planes = [self.pair.right, self.pair.left]
        else:
            self.planes = [views[0].plane(region, levels[0])]
            if self.recipe.views_read == 2:
                self.planes.append(views[1].plane(self.relief.left_window().inside(views[1].box), levels[1]))
        self._georeference = views[0].georeference if PLACES in self.recipe.keep else None
        self.tiles = [tile for tile in self.tiles if mostly_data(self.planes[0].cut(tile))]
        if self.tiles and "colour" in self.recipe.decompose:
            planes = views[0].colour(region, levels[0])
            cut = ([fill_gaps(plane[tile.slices(region)]) for plane in planes] for tile in self.tiles)
            self._colour = np.stack([np.vstack(list(map(downsample, pair))) for pair in cut])

    def read_disparity(self, file: Raster, on_left: bool, scale: float) -> None:
        """The user's own, whose values times `scale` are x_left - x_right. It vouches for the pair."""
        assert self.pair
        window = (self.pair.left if on_left else self.pair.right).box.inside(file.box)
        given = file.numbers(window, scaled=abs(scale) == 1)
        given.pixels *= scale / file.to_file[0, 0]
        self._given, self.pair.vouched = (given, on_left), True

    def rectify(self) -> None:
        assert self.pair
        self.pair.require_overlap()

    def disparity(self) -> None:
        pair = self.pair
        assert pair
        found = self._adopt(pair, *self._given) if self._given else pair.measure(self.settings.disparity)
        triangulate = pair.cameras.heights if pair.cameras else None
        relief = Relief.cut(found, pair.right, pair.left, pair.geometry, self.tiles, triangulate)
        self.products |= zip(RELIEF, vars(relief).values(), strict=True)
        self.notes += [note for note in pair.notes if not (self._given and note == NO_TEXTURE)]
        self._given = None

    def _adopt(self, pair: Pair, given: Plane, on_left: bool) -> Match:
        rectified = pair.geometry.follows_rows
        if not (rectified and len(pair.geometry.ties)):
            pair.geometry, pair.cameras = Geometry(), None
        if not given.box.area:
            return unmatched(pair.right.box)
        found = adopt(given, on_left, pair.right.box, pair.left.box, pair.geometry, pair.lean)
        if not (rectified and agrees(found, pair.right.box, pair.geometry)):
            self.notes.append(_DOUBTFUL_DISPARITY)
        return found

    def decompose(self) -> None:
        """Transform each tile on its own, so that a crop has the coefficients of its tile."""
        for view in self.recipe.decompose:
            self.products[coefficients_of(view)] = self._transformed(view)
        if PLACES in self.recipe.keep:
            self.products[PLACES] = self._places()
        self.planes, self.pair, self._colour = [], None, None

    def quantize(self) -> None:
        """Each view to the rate. Colour takes its bits from the right view's."""
        quantizer, rate, views = self.settings.quantizer, self.settings.rate, self.recipe.decompose
        assert quantizer is not None
        assert rate is not None
        for view in (view for view in views if view != "colour"):
            shared: list[View] = [view, "colour"] if view == "right" and "colour" in views else [view]
            encoder = Encoder(list(map(self.layer, shared)), self.tiles[0].area)
            self.products |= zip(
                map(coefficients_of, shared), *encoder.encode(quantizer, [rate]), strict=True
            )

    def layer(self, view: View) -> Layer:
        subbands = self._coefficients(view).restore()
        gains = synthesis_gains(self._wavelet(view), self.settings.levels)
        return Layer(subbands, _COLOUR_COST * gains, planes=2) if view == "colour" else Layer(subbands, gains)

    def fit(self) -> None:
        subbands, pixels = cache(self.subbands), cache(self.pixels)

        @cache
        def standard(view: View) -> Array:
            if view == "picture":
                return self._picture(standard)
            if view == "colour":
                return standard_colour(pixels("right"), pixels(view))
            return standard_grey(pixels(view))

        @cache
        def prepared(prepare: Callable[[Array], object], form: Callable[[View], Any], view: View) -> object:
            return prepare(form(view))

        for term in self.recipe.fit:
            form = standard if term.standardised else pixels if term.of_pixels else subbands
            first = prepared(term.prepare, form, term.views[0]) if term.prepare else form(term.views[0])
            signatures = term.signatures(first, *map(form, term.views[1:]))
            if self.enlarged > term.most_enlarged:
                signatures[:] = np.nan
            if "colour" in term.views:  # grey may be saved as three equal bands
                signatures[~pixels("colour").any(axis=(1, 2, 3))] = np.nan
            if term.needs_pair:
                suited = Relief.triangulated if term.needs_cameras else Relief.seen
                signatures[~suited(self._maps)] = np.nan
            self.products[signatures_of(term)] = signatures

    @property
    def _maps(self) -> Array:
        return np.asarray(self.products[MAPS])

    @property
    def relief(self) -> Relief:
        return Relief(*(np.asarray(self.products[name]) for name in RELIEF))

    def subbands(self, view: View) -> Subbands:
        """To fit models to."""
        if view in ("disparity", "height"):
            return self._relief_subbands(view)
        if view == "warped":
            return warp_subbands(self.subbands("left"), self.relief.shifts())
        if view == "visible":
            return visible_coefficients(self.relief.occluded, self.subbands("right"))
        return self._coefficients(view).restore()

    def pixels(self, view: View) -> Array:
        """Rebuilt from the coefficients, so that the store alone gives the same signatures."""
        if view == "picture":
            return self._picture(self.pixels)
        if view == "disparity":
            return Relief.in_pixels(self.pixels("height"), self._maps)
        if view == "height" and not self._has_coded_relief:
            return self.relief.heights()
        stack = reconstruct(self._coefficients(view).unpack(), self._wavelet(view))
        if view == "colour":
            return stack.reshape(len(stack), 2, -1, stack.shape[2])
        return np.ascontiguousarray(stack[:, : self.tiles[0].height, : self.tiles[0].width])

    def _picture(self, form: Callable[[View], Array]) -> Array:
        grey = form("right")
        if coefficients_of("colour") not in self.products:
            return grey[..., None].repeat(3, axis=3)
        return np.array([as_rgb(*planes) for planes in zip(grey, form("colour"), strict=True)])

    @property
    def _has_coded_relief(self) -> bool:
        """Only a quantized store keeps heights as coefficients."""
        return coefficients_of("disparity") in self.products

    def _relief_subbands(self, view: View) -> Subbands:
        if not self._has_coded_relief:
            return decompose(self.pixels(view), self.settings.wavelet, self.settings.levels).pack().unpack()
        subbands = self._coefficients(view).restore()
        if view == "disparity":
            metres = Relief.triangulated(self._maps)
            subbands.values[metres] /= self._maps[metres, 2, 2:3]
        return subbands

    def _transformed(self, view: View) -> PackedSubbands:
        return decompose(self._stack(view), self._wavelet(view), self.settings.levels).pack()

    def _coefficients(self, view: View) -> PackedSubbands | Coded:
        return cast(
            PackedSubbands | Coded, self.products[coefficients_of("disparity" if view == "height" else view)]
        )

    def _wavelet(self, view: View) -> str:
        """An integer transform would round faint colour away."""
        return "9/7" if view == "colour" else self.settings.wavelet

    def _stack(self, view: View) -> Array:
        if view == "disparity":
            return self.relief.heights()
        if view == "colour":
            return cast(Array, self._colour)
        if view == "right":
            return np.stack([fill_gaps(self.planes[0].cut(tile)) for tile in self.tiles])
        return (self.relief.aligned if view == "left" else self.relief.compensated)(self.planes[1])

    def _places(self) -> Array:
        """The centre of each tile and its outer corners, at the tile's mean height where that is known."""
        if not self._georeference:
            return np.full((len(self.tiles), 5, 2), np.nan)
        points = np.concatenate(
            [[t.centre, *(t.corners + np.sign(t.corners - t.centre) / 2)] for t in self.tiles]
        )
        heights = (
            self.relief.mean_heights()
            if self.pair and self.pair.cameras and NO_TEXTURE not in self.notes
            else np.full(len(self.tiles), np.nan)
        )
        heights = heights.repeat(5)
        if self.settings.dem and isinstance(self._georeference, Camera):
            on_dem = ground_heights(self._georeference, points, self.settings.dem)
            heights = np.where(np.isnan(on_dem), heights, on_dem)
            self.notes += ["The DEM does not cover all of it."] * bool(np.isnan(on_dem).any())
        if not np.isnan(heights).all():
            heights = np.nan_to_num(heights, nan=np.nanmedian(heights))
        return self._georeference.ground(points, heights).reshape(-1, 5, 2)
