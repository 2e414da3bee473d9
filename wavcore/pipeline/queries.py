"""An image or a pair from outside the archive, described as one item by the stages that indexing uses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.methods import Term
from wavcore.pipeline.patch import Patch
from wavcore.pipeline.recipe import Recipe
from wavcore.rasters import radiometry
from wavcore.rasters.reader import Image, Raster, open_views
from wavcore.rasters.tiling import Box
from wavcore.settings import Settings
from wavcore.store.batches import signatures_of

MAX_SIDE = 2048


@dataclass
class Description:
    signatures: dict[str, Array]
    """By term name, each with one row."""
    pixels: Array
    """Of the right view, to show beside the hits."""
    guessed_levels: dict[str, float]
    """White levels taken from the query itself, for data types that the archive lacks."""


def describe(
    images: Sequence[Image],
    terms: Collection[Term],
    settings: Settings,
    archive_levels: Mapping[str, float],
    window: Box | None = None,
) -> Description:
    """`images` is a single image, or the right view and then the left."""
    recipe, own = Recipe.make(terms), settings.white_level
    with open_views(images) as views:
        box, views = _checked(window, views[0], settings), views[: recipe.views_read]
        unknown = [view for view in views if radiometry.white_level(view.dtype, own, archive_levels) is None]
        guessed = {
            v.dtype: max(each.own_level() for each in unknown if each.dtype == v.dtype) for v in unknown
        }
        levels = [radiometry.white_level(v.dtype, own, archive_levels) or guessed[v.dtype] for v in views]
        patch = Patch(settings, [box]).read(views, levels)
    if not patch.tiles:
        raise WavdexError("The query is mostly no-data. Choose another part of it with --window.")
    pixels = patch.planes[0].cut(box)
    if recipe.match:
        patch.match()
    patch.decompose(recipe.decompose)
    patch.fit(terms)
    signatures = {term.name: np.asarray(patch.products[signatures_of(term.name)]) for term in terms}
    return Description(signatures, pixels, guessed)


def _checked(window: Box | None, view: Raster, settings: Settings) -> Box:
    box, whole = window or view.box, view.box
    size = f"{box.width} x {box.height} pixels"
    if min(box.x, box.y) < 0 or box.x + box.width > whole.width or box.y + box.height > whole.height:
        raise WavdexError(f"The window reaches outside the image, which is {whole.width} x {whole.height}.")
    if min(box.width, box.height) < settings.min_side:
        raise WavdexError(f"The query is {size}; it needs at least {settings.min_side} each way.")
    if box.width * box.height > MAX_SIDE**2:
        raise WavdexError(
            f"The query is {size}, far more than a tile of {settings.tile}. "
            f"Choose a part of up to {MAX_SIDE} x {MAX_SIDE} with --window X,Y,WIDTH,HEIGHT."
        )
    return box
