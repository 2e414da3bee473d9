"""How a search ranks, and how much of the ranking it returns."""

from dataclasses import dataclass, fields
from typing import Any

from wavcore.errors import WavdexError
from wavcore.search.filters import Filters


@dataclass(frozen=True)
class Options:
    method: str | None = None
    """By default, the store's best for the examples."""
    k: int | None = None
    """How many hits. By default 20, or all that have the `min_score`."""
    min_score: float | None = None
    text: str | None = None
    """Words for what to find, alone or with examples. The store needs siglip."""
    relief: float | None = None
    """Its share of the distance, from 0 to 1."""
    overlapping: bool = False
    """Whether every tile is a hit of its own, where those of one place would be folded into the best."""
    rerank: bool = True

    def __post_init__(self) -> None:
        if self.k is not None and self.k < 1:
            raise WavdexError(f"k must be at least 1, not {self.k}.")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise WavdexError(f"--min-score is from 0 to 1, not {self.min_score:g}.")


def options_and_filters(**keywords: Any) -> tuple[Options, Filters]:
    """From the keywords of a search. One that neither has is a `TypeError`."""
    filters = {each.name: keywords.pop(each.name) for each in fields(Filters) if each.name in keywords}
    return Options(**keywords), Filters(**filters)
