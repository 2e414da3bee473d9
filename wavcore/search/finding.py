"""From how alike the tiles are to the hits, one for each place."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.search.hits import Hit, hits_at
from wavcore.search.likeness import Likeness, Measured
from wavcore.search.options import Options
from wavcore.search.overlaps import by_place
from wavcore.settings import Settings

MAX_ABOVE = 10_000
"""The most tiles that a least score may let through, unless `k` is given."""

_USUAL_COUNT = 20
_DEEPER = 4
_HARDLY_ALIKE = 1 / 3


class Finder:
    """Among the tiles `allowed`."""

    def __init__(self, likeness: Likeness, allowed: Array | None, options: Options) -> None:
        self._likeness, self._allowed, self._options = likeness, allowed, options
        self._snapshot, self._best_score = likeness.snapshot, math.nan

    def hits(self, settings: Settings) -> list[Hit]:
        options = self._options
        count = options.k or (_USUAL_COUNT if options.min_score is None else self._count_above())
        if options.overlapping or not count:
            return hits_at(self._snapshot, *self._ranked(count).of(slice(count)))
        return self._places(count, settings)

    @property
    def notes(self) -> list[str]:
        """On the hits that were last asked for."""
        least, best = self._options.min_score or 0, self._best_score
        if best < least:
            return [f"Nothing scores {least:g} or more; the best tile has {best:.3f}."]
        if best < _HARDLY_ALIKE:
            return [f"Nothing here is much like it: the best tile scores {best:.2f}."]
        return []

    def _count_above(self) -> int:
        sure = _USUAL_COUNT
        while sure < (count := len(self._ranked(sure).rows)) <= MAX_ABOVE:
            sure = _DEEPER * count
        if count > MAX_ABOVE:
            raise WavdexError(f"Over {MAX_ABOVE:,} tiles score so much. Raise --min-score, or give -k.")
        return count

    def _places(self, count: int, settings: Settings) -> list[Hit]:
        """The best tile of each, with the others folded into it."""
        # Enough, were each to hide all the tiles around it. Copies and other dates may call for more.
        depth = count * math.ceil(2 * settings.tile / settings.stride) ** 2
        sure = min(depth, 8 * count)
        while True:
            ranked = self._ranked(sure).of(slice(depth))
            places = by_place(self._snapshot, ranked.rows, count)
            shown = np.concatenate([np.empty(0, int), *places])
            # A further place has begun, or no tile is left.
            if len(shown) < len(ranked.rows) or len(ranked.rows) < sure:
                break
            depth, sure = _DEEPER * depth, _DEEPER * sure
        hits = iter(hits_at(self._snapshot, *ranked.of(shown)))
        return [replace(next(hits), folded=[*islice(hits, len(place) - 1)]) for place in places]

    def _ranked(self, sure: int) -> Measured:
        """The tiles that score enough. An index is asked to vouch for the first `sure`."""
        ranked = self._likeness.best(sure, self._allowed)
        self._best_score = ranked.scores[0] if len(ranked.scores) else math.nan
        return ranked.of(slice(np.count_nonzero(ranked.scores >= (self._options.min_score or 0))))
