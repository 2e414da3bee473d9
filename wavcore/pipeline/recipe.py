"""What has to be done for a block, given the signatures wanted and what the store already holds."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

from wavcore.store.batches import DISPARITY, MAPS, PLACES, RELIEF, SIGNATURES, coefficients_of, signatures_of
from wavcore.terms import Term, View

# The other views are never kept: they follow from these and the relief in a millisecond.
_IMAGES: tuple[View, ...] = ("right", "compensated", "colour", "left")
_MADE_FROM = {"warped": "left", "height": "disparity"}


@dataclass(frozen=True)
class Recipe:
    """Blocks with one recipe can share a batch."""

    load: tuple[str, ...]
    """Products taken from the store."""
    views_read: int
    """How many of the scene's views are needed: none, the right one, or both."""
    match: bool
    decompose: tuple[View, ...]
    fit: tuple[Term, ...]
    keep: tuple[str, ...]
    """Products written to the store."""

    @classmethod
    def make(
        cls,
        terms: Iterable[Term],
        held: Collection[str] = (),
        bytes_per_pixel: float = 0.0,
        needs_heights: bool = False,
    ) -> Self:
        """Coefficients are kept while they and the relief fit in `bytes_per_pixel` of each tile."""
        fit, wanted, keep = _missing(terms, held)
        decompose, load = _sources(_IMAGES, wanted, held)
        stereo = any(term.needs_pair for term in fit) or (needs_heights and PLACES in keep)
        match = stereo and DISPARITY not in held
        if stereo:
            (keep if match else load).extend(RELIEF)
        for view in decompose:
            if _bytes_per_pixel([*held, *keep, coefficients_of(view)]) <= bytes_per_pixel:
                keep.append(coefficients_of(view))
        views_read = 2 if match or {"compensated", "left"} & set(decompose) else min(len(decompose), 1)
        return cls(tuple(load), views_read, match, decompose, fit, tuple(keep))

    @classmethod
    def quantized(
        cls, terms: Iterable[Term], colour: bool, held: Collection[str] = (), needs_heights: bool = False
    ) -> Self:
        """Relief is then a view like the others, and a method that needs the matches makes them again."""
        fit, wanted, keep = _missing(terms, held)
        wanted |= {"colour"} if colour and "right" in wanted else set()  # they share one budget
        decompose, load = _sources((*_IMAGES, "disparity"), wanted, held)
        exact = {view for term in fit for view in term.views} & {"warped", "visible"}
        match = bool(exact or set(decompose) - {"right", "colour"} or (needs_heights and PLACES in keep))
        if MAPS in held and not match:
            load.append(MAPS)
        keep += [*map(coefficients_of, decompose), *[MAPS] * (match and MAPS not in held)]
        return cls(tuple(load), 2 if match else min(len(decompose), 1), match, decompose, fit, tuple(keep))

    def without_pixels(self) -> Self:
        return replace(self, keep=tuple(name for name in self.keep if name.startswith((PLACES, SIGNATURES))))


def _missing(terms: Iterable[Term], held: Collection[str]) -> tuple[tuple[Term, ...], set[str], list[str]]:
    """The terms to fit, the views they are fitted to, and the products that must be kept."""
    fit = tuple(term for term in terms if signatures_of(term) not in held)
    wanted = {_MADE_FROM.get(view, view) for term in fit for view in term.views}
    return fit, wanted, [signatures_of(term) for term in fit] + [PLACES] * (PLACES not in held)


def _sources(
    views: tuple[View, ...], wanted: set[str], held: Collection[str]
) -> tuple[tuple[View, ...], list[str]]:
    """The views to transform, and the products to load."""
    decompose = tuple(view for view in views if view in wanted and coefficients_of(view) not in held)
    return decompose, [coefficients_of(view) for view in views if view in wanted and view not in decompose]


def _bytes_per_pixel(products: Iterable[str]) -> float:
    sizes = {coefficients_of(view): 2.0 for view in _IMAGES} | {coefficients_of("colour"): 1, DISPARITY: 1.5}
    return sum(sizes.get(name, 0) for name in products)
