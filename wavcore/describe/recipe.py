"""Which stages some tiles need, given the signatures wanted and the products that the store holds."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from wavcore.describe.products import (
    DISPARITY,
    MAPS,
    PLACES,
    RELIEF,
    SIGNATURES,
    coefficients_of,
    signatures_of,
)
from wavcore.methods import Term, View
from wavcore.settings import Settings

# In the order in which they are kept. The other views follow from these in a millisecond.
_PICTURES: tuple[View, ...] = ("right", "compensated", "colour", "left")
_MADE_FROM: dict[View, View] = {"warped": "left", "height": "disparity", "picture": "right"}
_BYTES_PER_PIXEL = {DISPARITY: 1.5} | {
    coefficients_of(view): 1.0 if view == "colour" else 2.0 for view in _PICTURES
}


@dataclass(frozen=True)
class Recipe:
    """Blocks with one recipe can share a batch."""

    load: tuple[str, ...] = ()
    """Products to take from the store."""
    match: bool = False
    """Whether to find the disparity."""
    decompose: tuple[View, ...] = ()
    fit: tuple[Term, ...] = ()
    keep: tuple[str, ...] = ()
    """Products to write to the store."""

    @property
    def views_read(self) -> int:
        """How many of the scene's views it needs: none, the right one, or both."""
        if self.match or {"compensated", "left"} & set(self.decompose):
            return 2
        return 1 if self.decompose else 0


def recipe_for(
    terms: Iterable[Term],
    settings: Settings,
    held: Collection[str] = (),
    *,
    colour: bool = False,
    needs_heights: bool = False,
    room: float = 0.0,
) -> Recipe:
    """What it takes to fit those of the `terms` whose signatures are not among the products `held`.

    `colour` and `needs_heights` are as for a `Scene`. Coefficients that are not quantized are kept while
    they and the relief fit into `room`, in bytes per pixel.
    """
    fit = tuple(term for term in terms if signatures_of(term) not in held)
    keep = tuple(name for name in (*map(signatures_of, fit), PLACES) if name not in held)
    recipe = Recipe(fit=fit, keep=keep)
    placed_by_relief = needs_heights and PLACES in keep
    if settings.quantizer:
        recipe = _quantized(recipe, held, colour, placed_by_relief)
    else:
        recipe = _unquantized(recipe, held, colour, room, placed_by_relief)
    if settings.signatures_only:
        return replace(recipe, keep=tuple(n for n in recipe.keep if n.startswith((PLACES, SIGNATURES))))
    return recipe


def _unquantized(
    recipe: Recipe, held: Collection[str], colour: bool, room: float, placed_by_relief: bool
) -> Recipe:
    recipe = _with_views(recipe, [view for view in _PICTURES if view in _views_of(recipe, colour)], held)
    if placed_by_relief or any(term.needs_pair for term in recipe.fit):
        if DISPARITY in held:
            recipe = replace(recipe, load=recipe.load + RELIEF)
        else:
            recipe = replace(recipe, match=True, keep=recipe.keep + RELIEF)
    for name in map(coefficients_of, recipe.decompose):
        if name == coefficients_of("colour") and coefficients_of("right") not in (*held, *recipe.keep):
            continue  # it is of no use alone
        if sum(_BYTES_PER_PIXEL.get(each, 0) for each in (*held, *recipe.keep, name)) <= room:
            recipe = replace(recipe, keep=(*recipe.keep, name))
    return recipe


def _quantized(recipe: Recipe, held: Collection[str], colour: bool, placed_by_relief: bool) -> Recipe:
    """Relief is then a view like the others, so a term that needs the very matches finds them again."""
    views = _views_of(recipe, colour)
    if colour and "right" in views:  # the two share one budget of bits
        views.add("colour")
    recipe = _with_views(recipe, [view for view in (*_PICTURES, "disparity") if view in views], held)
    needs_matches = any({"warped", "visible"} & set(term.views) for term in recipe.fit)
    match = needs_matches or placed_by_relief or not set(recipe.decompose) <= {"right", "colour"}
    load, keep = recipe.load, (*recipe.keep, *map(coefficients_of, recipe.decompose))
    if MAPS in held and not match:
        load += (MAPS,)
    if MAPS not in held and match:
        keep += (MAPS,)
    return replace(recipe, load=load, match=match, keep=keep)


def _views_of(recipe: Recipe, colour: bool) -> set[View]:
    """Those whose coefficients its terms need."""
    views = {view for term in recipe.fit for view in term.views}
    if colour and "picture" in views:
        views.add("colour")
    return {_MADE_FROM.get(view, view) for view in views}


def _with_views(recipe: Recipe, views: list[View], held: Collection[str]) -> Recipe:
    """Each is loaded if the store has it, and is otherwise decomposed."""
    return replace(
        recipe,
        load=tuple(name for name in map(coefficients_of, views) if name in held),
        decompose=tuple(view for view in views if coefficients_of(view) not in held),
    )
