"""An image or a pair from outside the archive, described as one item by the stages that indexing uses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wavcore.errors import SceneError, WavdexError
from wavcore.kernels import Array
from wavcore.methods import Method, terms_of
from wavcore.pipeline.guides import find_guide
from wavcore.pipeline.pairing import NO_OVERLAP, Guide
from wavcore.pipeline.patch import Patch
from wavcore.pipeline.recipe import Recipe
from wavcore.planes import Box
from wavcore.rasters.cameras import unused_cameras
from wavcore.rasters.radiometry import BYTE_LEVEL, covering_level
from wavcore.rasters.reader import Image, Raster, at_size, open_views
from wavcore.rasters.resolution import differs, working_size
from wavcore.settings import Settings, check_rate
from wavcore.stereo.relief import Relief
from wavcore.store.batches import signatures_of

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


@dataclass(frozen=True)
class LevelDoubt:
    """The archive has no white level for the query's data type, or several, or one that it is far beyond."""

    dtype: str
    assumed: float
    others: list[float]
    """Levels of the archive that could be meant instead."""


@dataclass
class Description:
    doubt: LevelDoubt | None
    alternatives: list[Query]
    """Other ways in which the archive may have read these very pixels."""
    notes: list[str]
    signatures: dict[str, Array] = field(default_factory=dict)
    """By term name, each with one row."""
    no_stereo: str = ""
    """Why a pair's stereo signatures are of no use."""
    overlap: bool = True


def describe(
    query: Query, method: Method, settings: Settings, archive_levels: Mapping[str, list[float]]
) -> Description:
    if query.rate:
        rate = min(query.rate, settings.rate or query.rate)
        settings = replace(settings, quantizer=settings.quantizer or "uq", rate=rate)
    with open_views(query.views) as opened:
        bands = _choose_bands(opened, settings)
        colour = not opened[0].is_grey
        terms = terms_of([method], len(opened) == 2, colour)
        recipe = Recipe.quantized(terms, colour) if settings.quantizer else Recipe.make(terms)
        files = opened[: recipe.views_read]
        own_level = query.white_level or settings.white_level
        levels, doubt = _white_levels(files, own_level, archive_levels)
        alternatives = [replace(query, white_level=level) for level in doubt.others] if doubt else []
        described = Description(doubt, alternatives, bands + (unused_cameras(files) if recipe.match else []))
        views, box = _at_resolution(files, query, settings, described)
        method.require_side(min(box[2:]), settings.levels, "a query")
        patch = Patch(settings, recipe, [box])
        patch.read(views, levels, find_guide(views) if recipe.match else Guide())
    if not patch.tiles:
        raise WavdexError("The query is mostly no-data. Choose another part of it with --window.")
    if not own_level and (level := _level_beyond(patch, levels[0], files[0].dtype)):
        described = describe(replace(query, white_level=level), method, settings, archive_levels)
        described.doubt = LevelDoubt(files[0].dtype, level, levels[:1])
        described.alternatives.append(replace(query, white_level=levels[0]))
        return described
    if recipe.match:
        _match(patch, query, method, described)
    patch.decompose()
    if settings.quantizer:  # as the archive was, so that both have lost the same
        patch.quantize()
    patch.fit()
    described.signatures = {
        term.name: np.asarray(patch.products[signatures_of(term.name)]) for term in recipe.fit
    }
    return described


def _level_beyond(patch: Patch, assumed: float, dtype: str) -> float | None:
    """The query's own depth, if most of it is far whiter than white, as 16 bits are in an archive of 12."""
    pixels = patch.planes[0].cut(patch.tiles[0])
    if np.count_nonzero(pixels > 2 * BYTE_LEVEL) < pixels.size / 2:
        return None
    return covering_level(
        float(np.nanmax(pixels)) * assumed / BYTE_LEVEL - 0.5, np.issubdtype(dtype, np.integer)
    )


def _choose_bands(views: list[Raster], settings: Settings) -> list[str]:
    """A query may be an ordinary picture, without the archive's bands."""
    try:
        for view in views:
            view.choose(settings.band_numbers)
    except SceneError:
        return [f"The query lacks the archive's bands, {settings.bands}, so its own colours were used."]
    return []


def _match(patch: Patch, query: Query, method: Method, described: Description) -> None:
    assert patch.pair
    if not patch.pair.align():
        described.overlap = False
        described.no_stereo = f"{NO_OVERLAP} If they are small crops, give the whole views and a --window."
    box = patch.tiles[0]
    shared = patch.pair.geometry.footprint(patch.pair.left.box).inside(box)
    # A crop the size of a tile stays whole, since it may be one.
    as_asked = query.window is not None or box[2:] == (patch.settings.tile,) * 2
    least = max(patch.settings.min_side, method.least_side(patch.settings.levels))
    if not as_asked and shared.area < _NEARLY_ALL * box.area and min(shared[2:]) >= least:
        patch.tiles = [shared]
        described.notes.append("The views overlap in part, and only that part was searched for.")
    patch.match()
    described.notes += patch.notes
    if described.overlap and not Relief.seen(patch.relief.maps).all():
        described.no_stereo = (
            "The left view shows too little of the query. Choose a --window where both overlap."
        )


def _at_resolution(
    files: list[Raster], query: Query, settings: Settings, described: Description
) -> tuple[list[Raster], Box]:
    """The views and the window, resampled as the archive would resample them."""
    whole = files[0].box
    box = whole if query.window is None else Box(*map(int, query.window))
    if box.inside(whole) != box:
        raise WavdexError(f"The window reaches outside the image, which is {whole.width} x {whole.height}.")
    resolution = [query.pixel_size] * 2 if query.pixel_size else files[0].resolution
    views = at_size(files, working_size(whole[2:], resolution, settings.resolution, 1))
    gains, at = np.divide(views[0].box[2:], whole[2:]), ""
    if views[0].box != whole:
        at = f" at the archive's {settings.resolution:g} m"
        described.notes.append(f"The query was resampled, to compare it{at}.")
        described.alternatives.append(replace(query, pixel_size=settings.resolution))
        start, end = (np.rint(gains * corner).astype(int) for corner in (box[:2], np.add(box[:2], box[2:])))
        box = Box(*start.tolist(), *(end - start).tolist())
    elif differs(resolution, settings.resolution):
        described.notes.append(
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
    return views, box


def _white_levels(
    views: Sequence[Raster], own: float | None, archive_levels: Mapping[str, list[float]]
) -> tuple[list[float], LevelDoubt | None]:
    if own:
        return [own] * len(views), None
    choices = {"uint8": [BYTE_LEVEL], **archive_levels}
    dtype, is_new = views[0].dtype, views[0].dtype not in choices
    for new in {view.dtype for view in views} - choices.keys():
        guess = max(view.own_level() for view in views if view.dtype == new)
        choices[new] = [
            guess,
            *sorted({level for each in archive_levels.values() for level in each} - {guess}),
        ]
    assumed, *others = choices[dtype]
    doubt = LevelDoubt(dtype, assumed, others[:_MOST_LEVELS]) if is_new or others else None
    return [choices[view.dtype][0] for view in views], doubt
