"""What a search is for: images, pairs and stored tiles, each brought to the form of the archive's items."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from wavcore.errors import StoreError, WavdexError
from wavcore.kernels import Array
from wavcore.locations import absolute
from wavcore.methods import DEFAULT_FOR_IMAGES, GG_RIGHT, Method
from wavcore.rasters.opening import Image
from wavcore.rasters.variables import file_of
from wavcore.search.queries import Description, Query, describe_query, possible_levels
from wavcore.search.rankings import Search
from wavcore.search.results import Hit, hits_at
from wavcore.settings import Settings
from wavcore.store.snapshots import Snapshot

_NEGLIGIBLE = 1e-4  # a distance that no other reading of a query can improve on
_CLEARLY = 0.7  # of the right view's distance, for the left one to overrule the order given


class Tile(NamedTuple):
    """The stored tile that covers pixel (x, y) of a scene."""

    scene: str
    x: int = 0
    y: int = 0


type Example = Query | Image | Tile | Hit


@dataclass
class Prepared:
    signatures: dict[str, Array]
    """One row for each of the method's terms; NaN for a block that it lacks."""
    example: Query | Hit
    described: Description = field(default_factory=lambda: Description([]))


class Examples:
    """A query does not say what its white level is, nor prove which view is the right one.

    So it is read in each way that it may be meant, and the reading nearest to any stored tile is used.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        search_by: Callable[[str], Search],
        for_images: Callable[[], Method],
    ) -> None:
        """`search_by` takes a method's name, and `for_images` gives the store's best for a single image."""
        self._snapshot, self._settings = snapshot, settings
        self._search_by, self._for_images = search_by, for_images

    def is_pair(self, example: Example) -> bool:
        if isinstance(example, Tile | Hit):
            return self._snapshot.scene(self._snapshot.scene_row(example.scene)).is_pair
        return isinstance(example, Query) and example.right is not None

    def prepare(self, example: Example, search: Search) -> Prepared:
        if not isinstance(example, Tile | Hit):
            return self._from_outside(example if isinstance(example, Query) else Query(example), search)
        row = self.tile_at(example.scene, example.x, example.y)
        signatures = self._snapshot.signatures_at(search.method, np.array([row]))
        if not search.method.can_compare(signatures)[0]:
            raise WavdexError(
                f"That tile of {example.scene!r} has no signatures for {search.method.name}: no left view "
                "shows it, or the scene failed. Try GG."
            )
        return Prepared(signatures, hits_at(self._snapshot, [row], [0.0])[0])

    def own_scenes(self, prepared: Prepared) -> set[int]:
        """The rows of those that it is a tile or a file of, for a filter to leave out."""
        if isinstance(example := prepared.example, Hit):
            return {self._snapshot.scene_row(example.scene)}
        own = {GG_RIGHT.name: prepared.described.signatures[GG_RIGHT.name]}
        ranking = self._search_by(DEFAULT_FOR_IMAGES.name).near(own, 1)
        likely = ranking.rows[ranking.distances(own, rerank=False).plain[0] <= _NEGLIGIBLE]
        equal = np.isclose(self._snapshot.signatures(GG_RIGHT, likely), own[GG_RIGHT.name], rtol=1e-4, atol=0)
        rows = set(self._snapshot.numbering.scenes(likely[equal.all(axis=(1, 2))]).tolist())
        if isinstance(image := example.views[0], str | os.PathLike):
            file, scenes = absolute(file_of(str(image))), enumerate(self._snapshot.scenes)
            paths = ((row, file_of(path)) for row, scene in scenes for path in scene.paths)
            rows |= {row for row, path in paths if path.endswith(file.name) and absolute(path) == file}
        return rows

    def tile_at(self, scene: str, x: int, y: int) -> int:
        """The tile whose corner is nearest to a pixel, among those that cover it."""
        rows = self._snapshot.rows_of_scene(self._snapshot.scene_row(scene))
        tiles = self._snapshot.tiles(rows)
        offsets = np.array([x, y]) - tiles[:, 1:3]
        covers = ((offsets >= 0) & (offsets < tiles[:, 3:])).all(axis=1)
        if not covers.any():
            raise WavdexError(f"No tile of scene {scene!r} covers pixel {x}, {y}.")
        return int(rows[covers][offsets[covers].sum(axis=1).argmin()])

    def _from_outside(self, query: Query, search: Search) -> Prepared:
        level, note = self._white_level(query)
        first = self._read(query, search, level)
        if not search.method.can_compare(first.signatures)[0]:
            lack = f"The query has none of what {search.method.name} gives weight to."
            raise WavdexError(first.described.no_stereo or lack)
        best = self._right_way_round(query, first, search, level)
        if best.described.no_stereo:
            best.described.notes.append(f"Relief was not compared. {best.described.no_stereo}")
        best.described.notes += [note] * bool(note and search.method.needs_white_level)
        return Prepared(best.signatures, query, best.described)

    def _right_way_round(self, query: Query, as_given: Prepared, search: Search, level: float) -> Prepared:
        """Each view is judged alone, which spares most pairs a second matching."""
        if not as_given.described.swapped:
            return as_given
        judge = self._search_by(self._for_images().name)

        def alone(pair: Query) -> Prepared | None:
            return self._try(replace(pair, image=pair.views[0], right=None), judge, level)

        own = _nearest([(query, alone(query))], judge)[1]
        if own <= _NEGLIGIBLE:
            return as_given
        swapped, distance = _nearest(((each, alone(each)) for each in as_given.described.swapped), judge)
        return (distance < _CLEARLY * own and self._try(swapped, search, level)) or as_given

    def _try(self, query: Query, search: Search, level: float) -> Prepared | None:
        try:
            read = self._read(query, search, level)
        except StoreError:
            raise
        except WavdexError:  # a left view may be too large, or mostly cloud
            return None
        return read if search.method.can_compare(read.signatures)[0] else None

    def _white_level(self, query: Query) -> tuple[float, str]:
        """With a note, if it is a guess."""
        levels = possible_levels(query, self._settings, self._snapshot.contents.white_levels)
        if len(levels) == 1:
            return levels[0], ""
        search = self._search_by(DEFAULT_FOR_IMAGES.name)
        level, distance = _nearest(((each, self._read(query, search, each)) for each in levels), search)
        note = f"White is taken as {level:g} for this query; --white-level sets it."
        return level, note * (distance > _NEGLIGIBLE)

    def _read(self, query: Query, search: Search, level: float) -> Prepared:
        described = describe_query(query, search.method, self._settings, level)
        signatures = {
            t.name: self._snapshot.as_stored(t, described.signatures.get(t.name)) for t in search.terms
        }
        return Prepared(signatures, query, described)


def _nearest[Choice](
    readings: Iterable[tuple[Choice, Prepared | None]], search: Search
) -> tuple[Choice, float]:
    """The choice whose reading comes nearest to a stored tile, and how near."""
    measured = []
    for choice, reading in readings:
        measured.append((choice, search.least_distance(reading.signatures) if reading else math.inf))
        if measured[-1][1] <= _NEGLIGIBLE:
            break
    return min(measured, key=lambda each: each[1])
