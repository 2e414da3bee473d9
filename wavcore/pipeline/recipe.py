"""What has to be done for a block, given the signatures wanted and what the store already holds."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self, get_args

from wavcore.methods import Term, View
from wavcore.store.batches import DISPARITY, coefficients_of, signatures_of


@dataclass(frozen=True)
class Recipe:
    """Blocks with one recipe can share a batch."""

    load: tuple[str, ...]
    """Products taken from the store."""
    views_read: int
    """How many of the scene's files are needed: none, the right view, or both."""
    match: bool
    decompose: tuple[View, ...]
    fit: tuple[Term, ...]
    keep: tuple[str, ...]
    """Products written to the store."""

    @classmethod
    def make(cls, terms: Iterable[Term], held: Collection[str] = (), bytes_per_pixel: float = 0.0) -> Self:
        """Coefficients are kept while they and the disparity fit in `bytes_per_pixel` of each tile."""
        fit = tuple(term for term in terms if signatures_of(term.name) not in held)
        views = [view for view in get_args(View) if any(view in term.views for term in fit)]
        decompose = tuple(view for view in views if coefficients_of(view) not in held)
        load = [coefficients_of(view) for view in views if view not in decompose]
        keep = [signatures_of(term.name) for term in fit]

        needs_disparity = "compensated" in decompose or "disparity" in decompose
        match = needs_disparity and DISPARITY not in held
        if needs_disparity:
            (keep if match else load).append(DISPARITY)
        # Those of the disparity are never kept: they follow from the stored map in a millisecond.
        images = [view for view in decompose if view != "disparity"]
        for view in images:
            if _bytes_per_pixel([*held, *keep, coefficients_of(view)]) <= bytes_per_pixel:
                keep.append(coefficients_of(view))
        views_read = 2 if match or set(images) - {"right"} else len(images)
        return cls(tuple(load), views_read, match, decompose, fit, tuple(keep))


def _bytes_per_pixel(products: Iterable[str]) -> float:
    compressed_disparity = 1.5
    return sum(
        compressed_disparity if name == DISPARITY else 2.0 * name.startswith(coefficients_of(""))
        for name in products
    )
