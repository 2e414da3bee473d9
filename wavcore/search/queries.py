"""An image or a pair from outside the archive, described as one tile by the stages that indexing uses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import override

import numpy as np

from wavcore.describe.patch import Patch
from wavcore.describe.products import signatures_of
from wavcore.describe.recipe import recipe_for
from wavcore.describe.stages import describe
from wavcore.errors import SceneError, WavdexError
from wavcore.kernels import Array
from wavcore.methods import Method, terms_of
from wavcore.models.contrast import standard_grey
from wavcore.pairs.guides import REACH, find_guide
from wavcore.pairs.pair import NO_OVERLAP, Guide
from wavcore.planes import Box, mapped
from wavcore.rasters.cameras import unused_cameras
from wavcore.rasters.opening import Image, open_views
from wavcore.rasters.reader import Raster, at_size
from wavcore.rasters.resolution import differs, working_size
from wavcore.settings import Settings, check_rate
from wavcore.stereo.relief import Relief

MAX_SIDE = 2048
_MOST_LEVELS = 8
_NEARLY_ALL = 0.75


@dataclass(frozen=True)
class Query:
    image: Image
    """A single image, or the left view of a pair."""
    right: Image | None = None
    window: Sequence[int] | None = None
    """x, y, width and height in the image, or in the right view."""
    white_level: float | None = None
    pixel_size: float | None = None
    """Metres per pixel, if the file does not say."""
    rate: float | None = None
    """Bits per pixel to quantize it to, if fewer than the archive's."""

    @property
    def views(self) -> list[Image]:
        return [self.image] if self.right is None else [self.right, self.image]

    def __post_init__(self) -> None:
        for option, value in (("--white-level", self.white_level), ("--pixel-size", self.pixel_size)):
            if value is not None and not 0 < value < math.inf:
                raise WavdexError(f"{option} must be a positive number, not {value:g}.")
        if self.rate is not None:
            check_rate(self.rate)


@dataclass
class Description:
    notes: list[str]
    signatures: dict[str, Array] = field(default_factory=dict)
    """By term name, each with one row."""
    no_stereo: str = ""
    """Why a pair has no stereo signatures."""
    swapped: list[Query] = field(default_factory=list)
    """For a pair, the same ground with its views the other way round."""
    picture: Array | None = None
    """The right view in grey, at the usual contrast, if the method has details to compare it with."""
    enlarged: float = 1.0


def possible_levels(query: Query, settings: Settings, in_use: Mapping[str, list[float]]) -> list[float]:
    """The white levels that a query may have, the likeliest first.

    A crop is often darker than its scene, so the levels `in_use` for its data type come before its own.
    """
    with open_views(query.views[:1]) as (view,):
        _choose_bands([view], settings)
        if given := query.white_level or settings.white_level:
            return [view.white_level(given)]
        box = _at_resolution([view], query, settings, [])[2]
        own, known = view.white_level(box=box), in_use.get(view.dtype, [])
        others = [] if known else sorted({level for each in in_use.values() for level in each})
    beyond = not known or own > max(known)
    return list(dict.fromkeys([*[own] * beyond, *known, *others]))[:_MOST_LEVELS]


def describe_query(query: Query, method: Method, settings: Settings, white_level: float) -> Description:
    """A query is quantized as the archive was, so that both have lost the same."""
    if query.rate:
        rate = min(query.rate, settings.rate or query.rate)
        settings = replace(settings, quantizer=settings.quantizer or "uq", rate=rate)
    with open_views(query.views) as opened:
        notes, colour = _choose_bands(opened, settings), not opened[0].is_grey
        terms = terms_of(
            [replace(method, details=())], len(opened) == 2, colour, all(view.camera for view in opened)
        )
        recipe = recipe_for(terms, settings, colour=colour)
        files = opened[: recipe.views_read]
        notes += unused_cameras(files) if recipe.match else []
        views, box, _ = _at_resolution(files, query, settings, notes)
        method.require_side(min(box[2:]), settings.levels, "a query")
        enlarged = math.sqrt(views[0].box.area / files[0].box.area)
        patch = _QueryPatch(settings, recipe, [box], enlarged, query=query, method=method, views=views)
        given = query.white_level or settings.white_level
        levels = [
            white_level if view.dtype == views[0].dtype else view.white_level(given, _middle(view.box))
            for view in views
        ]
        guide = _guide(views, box) if recipe.match else Guide()
        describe([patch], lambda: patch.read(views, levels, guide))
    if patch.error:
        raise patch.error
    if not patch.tiles:
        raise WavdexError("The query is mostly no-data. Choose another part of it with --window.")
    signatures = {
        term.name: np.asarray(patch.products[signatures_of(term)])
        for term in recipe.fit
        if not (term.needs_pair and patch.no_stereo)
    }
    swapped = _swapped(query, patch, views, files[1].box) if recipe.match else []
    picture = standard_grey(patch.pixels("right"))[0] if method.details else None
    return Description(notes + patch.notes, signatures, patch.no_stereo, swapped, picture, enlarged)


@dataclass(kw_only=True)
class _QueryPatch(Patch):
    """Its views may be small crops, so poor stereo costs it only its relief, where a scene would fail."""

    query: Query
    method: Method
    views: list[Raster]
    no_stereo: str = ""

    @override
    def rectify(self) -> None:
        pair, box, settings = self.pair, self.tiles[0], self.settings
        assert pair
        if not pair.align():
            # A tile's parallax can be wider than the tile, so crops of that size need show no common ground.
            if self.views[0].box != self.views[1].box or max(self.views[0].box[2:]) > settings.tile:
                raise WavdexError(NO_OVERLAP)
            self.no_stereo = f"{NO_OVERLAP} If they are small crops, give the whole views and a --window."
        elif pair.guide is not None and not pair.guide.ties and not len(pair.geometry.ties):
            self.no_stereo = f"Nothing within {REACH} pixels of the window was found in the left view."
        shared = pair.geometry.footprint(pair.left.box).inside(box)
        # A crop the size of a tile stays whole, since it may be one.
        as_asked = self.query.window is not None or box[2:] == (settings.tile,) * 2
        least = max(settings.min_side, self.method.least_side(settings.levels))
        if not as_asked and shared.area < _NEARLY_ALL * box.area and min(shared[2:]) >= least:
            self.tiles = [shared]
            self.notes.append("The views overlap in part, and only that part was searched for.")

    @override
    def disparity(self) -> None:
        notes = self.notes.copy()
        super().disparity()
        if self.no_stereo:
            self.notes = notes  # the matcher's would only repeat it
        elif not Relief.seen(self.relief.maps).all():
            self.no_stereo = (
                "The left view shows too little of the query. Choose a --window where both overlap."
            )


def _middle(image: Box) -> Box:
    return Box(image.width // 2, image.height // 2, 0, 0).grown(MAX_SIDE // 2, MAX_SIDE // 2).inside(image)


def _choose_bands(views: list[Raster], settings: Settings) -> list[str]:
    """A query may be an ordinary picture, without the archive's bands."""
    try:
        for view in views:
            view.choose(settings.band_numbers)
    except SceneError:
        return [f"The query lacks the archive's bands, {settings.bands}, so its own colours were used."]
    return []


def _guide(views: Sequence[Raster], window: Box) -> Guide:
    """As indexing finds it, unless the pair is so large that only the window's surroundings can be read."""
    if not _is_huge(views[0].box) and not _is_huge(views[1].box):
        return find_guide(views)
    return find_guide(views, vouched=True, part=window.grown(REACH, REACH).inside(views[0].box))


def _is_huge(image: Box) -> bool:
    return image.area > (2 * REACH) ** 2


def _swapped(query: Query, patch: Patch, views: Sequence[Raster], left_file: Box) -> list[Query]:
    """A window moves with its ground. It may also stay, as long as it then shows most of that ground."""
    assert query.right is not None
    exchanged = replace(query, image=query.right, right=query.image)
    if query.window is None:
        return [exchanged]
    asked, tile = Box(*map(int, query.window)), patch.tiles[0]
    centre = patch.relief.maps[0, :2] @ [*(tile.centre - tile[:2]), 0, 1]
    x, y = np.rint(mapped(views[1].to_file, centre) - (asked.centre - asked[:2])).astype(int).tolist()
    found, (room_x, room_y) = asked._replace(x=x, y=y), np.subtract(left_file[2:], asked[2:]).tolist()
    moved = asked._replace(x=max(min(x, room_x), 0), y=max(min(y, room_y), 0))
    windows = [each for each in (asked, moved) if 2 * each.inside(found).area >= asked.area]
    return [
        replace(exchanged, window=each) for each in dict.fromkeys(windows) if each.inside(left_file) == each
    ]


def _at_resolution(
    files: list[Raster], query: Query, settings: Settings, notes: list[str]
) -> tuple[list[Raster], Box, Box]:
    """The views and the window, resampled as the archive would resample them; and the window in the file."""
    whole = files[0].box
    box = asked = whole if query.window is None else Box(*map(int, query.window))
    if box.inside(whole) != box:
        raise WavdexError(f"The window reaches outside the image, which is {whole.width} x {whole.height}.")
    resolution = [query.pixel_size] * 2 if query.pixel_size else files[0].resolution
    views = at_size(files, working_size(whole[2:], resolution, settings.resolution, 1))
    gains, at = np.divide(views[0].box[2:], whole[2:]), ""
    if views[0].box != whole:
        at = f" at the archive's {settings.resolution:g} m"
        notes.append(f"The query was resampled, to compare it{at}.")
        start, end = (np.rint(gains * corner).astype(int) for corner in (box[:2], np.add(box[:2], box[2:])))
        box = Box(*start.tolist(), *(end - start).tolist())
    elif differs(resolution, settings.resolution):
        notes.append(
            f"The query's resolution is too far from the archive's {settings.resolution:g} m to match."
        )
    size = f"{box.width} x {box.height} pixels{at}"
    if min(box.width, box.height) < settings.min_side:
        raise WavdexError(f"The query is {size}; it needs at least {settings.min_side} each way.")
    if box.area > MAX_SIDE**2:
        raise WavdexError(
            f"The query is {size}, far more than a tile of {settings.tile}. "
            f"Choose a part of up to {MAX_SIDE} x {MAX_SIDE} with --window X,Y,WIDTH,HEIGHT."
        )
    return views, box, asked
