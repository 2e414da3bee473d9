"""What a search returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wavcore.search.filters import Filters
from wavcore.search.hits import Hit, Table, table_of
from wavcore.search.likeness import Likeness
from wavcore.search.notebooks import as_html
from wavcore.search.queries import Query


@dataclass(frozen=True)
class Results:
    """The hits of one search. A notebook shows them as pictures."""

    method: str
    hits: list[Hit]
    """Best first. Re-ranking may put a hit ahead of one at a smaller distance."""
    notes: list[str]
    query: Query | Hit | None = field(repr=False, compare=False)
    """The first example; None for words alone."""
    likeness: Likeness = field(repr=False, compare=False)
    filters: Filters = field(repr=False, compare=False)
    """As they were applied: `not_scenes` names those that `other_scenes` left out."""
    store: Path = field(repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        """A copy for another process leaves the open store behind."""
        return vars(self) | {"likeness": None}

    def table(self) -> Table:
        return table_of(self.hits)

    def to_geodataframe(self) -> Any:
        """The hits as a GeoPandas table with the CSV's columns, and footprints in WGS 84 degrees.

        A hit with no place on Earth has no geometry. For example, `results.to_geodataframe().explore()`.
        """
        return self.table().to_geodataframe()

    def _repr_html_(self) -> str:
        return as_html(self.store, self.method, self.query, self.hits, self.notes)
