"""An image or a pair from outside the archive, described as one item by the stages that indexing uses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.methods import Term
from wavcore.pipeline.patch import Patch
from wavcore.pipeline.recipe import Recipe
from wavcore.rasters.radiometry import BYTE_LEVEL
from wavcore.rasters.reader import Image, Raster, open_views
from wavcore.rasters.tiling import Box
from wavcore.settings import Settings
from wavcore.store.batches import signatures_of

MAX_SIDE = 2048
_MOST_LEVELS = 8


@dataclass(frozen=True)
class LevelDoubt:
    """The archive has no white level for the query's data type, or several."""

    dtype: str
    assumed: float
    others: list[float]
    """Levels of the archive that could be meant instead."""


@dataclass
class Description:
    signatures: dict[str, Array]
    """By term name, each with one row."""
    pixels: Array
    """Of the right view, to show beside the hits."""
    doubt: LevelDoubt | None


def describe(
    images: Sequence[Image],
    terms: Collection[Term],
    settings: Settings,
    archive_levels: Mapping[str, list[float]],
    window: Box | None = None,
) -> Description:
    """`images` is a single image, or the right view and then the left."""
    recipe = Recipe.make(terms)
    with open_views(images) as views:
        box, views = _checked(window, views[0], settings), views[: recipe.views_read]
        levels, doubt = _white_levels(views, settings.white_level, archive_levels)
        patch = Patch(settings, [box]).read(views, levels)
    if not patch.tiles:
        raise WavdexError("The query is mostly no-data. Choose another part of it with --window.")
    pixels = patch.planes[0].cut(box)
    if recipe.match:
        patch.match()
    patch.decompose(recipe.decompose)
    patch.fit(terms)
    signatures = {term.name: np.asarray(patch.products[signatures_of(term.name)]) for term in terms}
    return Description(signatures, pixels, doubt)


def _white_levels(
    views: list[Raster], own: float | None, archive_levels: Mapping[str, list[float]]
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
