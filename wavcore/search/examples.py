"""What a search is for: images, pairs and parts of the archive, each brought to the form of its tiles."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from wavcore.errors import StoreError, WavdexError
from wavcore.kernels import Array
from wavcore.locations import absolute
from wavcore.methods import DEFAULT_FOR_IMAGES, GG_RIGHT, LAYOUT, PARTS, Method
from wavcore.rasters.opening import Image
from wavcore.rasters.variables import file_of
from wavcore.search.closer import CloserLook
from wavcore.search.hits import Hit, hits_at
from wavcore.search.likeness import NEGLIGIBLE, Likeness
from wavcore.search.places import Place, Tile, Window, tile_at, tile_on, window_query
from wavcore.search.queries import Description, Query, describe_query, possible_levels
from wavcore.search.rankings import Search
from wavcore.search.words import Words
from wavcore.settings import Settings
from wavcore.store.copies import with_copies
from wavcore.store.snapshots import Snapshot

_CLEARLY = 0.7  # of the right view's distance, for the left one to overrule the order given


type Example = Query | Image | Tile | Hit | Place | Window


class Located(NamedTuple):
    """An example, with any name for a part of the archive looked up."""

    what: Query | int
    """Files or pixels to describe, or the row of a stored tile."""
    notes: list[str]
    scene: int | None = None
    """The row of the scene that it is known to come from."""


@dataclass
class Prepared:
    signatures: dict[str, Array]
    """One row for each of the method's terms; NaN for a block that it lacks."""
    example: Query | Hit
    described: Description = field(default_factory=lambda: Description([]))
    scene: int | None = None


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
        """`search_by` takes a method's name, and `for_images` gives the best for telling views apart."""
        self._snapshot, self._settings = snapshot, settings
        self._search_by, self._for_images = search_by, for_images

    def locate(self, example: Example) -> Located:
        """Nothing is read but the store."""
        snapshot = self._snapshot
        if isinstance(example, Window):
            scene = snapshot.scene_row(example.scene)
            return Located(*window_query(snapshot.scene(scene), example), scene)
        if isinstance(example, Place):
            row, notes = tile_on(snapshot, example)
        elif isinstance(example, Tile | Hit):
            row, notes = tile_at(snapshot, example.scene, example.x, example.y), []
        else:
            return Located(example if isinstance(example, Query) else Query(example), [])
        return Located(row, notes, int(snapshot.numbering.scenes(np.array(row))))

    def is_pair(self, example: Located) -> bool:
        if example.scene is not None:
            return self._snapshot.scene(example.scene).is_pair
        return isinstance(example.what, Query) and example.what.right is not None

    def prepare(self, example: Located, search: Search) -> Prepared:
        what, notes, scene = example
        if not isinstance(what, Query):
            prepared = self._from_store(what, search)
        elif scene is None:
            prepared = self._from_outside(what, search)
        else:  # its scene says what would have to be guessed
            prepared = self._noted(self._usable(what, search, self._snapshot.scene(scene).white_levels[0]))
        prepared.described.notes[:0] = notes
        return replace(prepared, scene=scene)

    def likeness(
        self, prepared: list[Prepared], wanted: int, search: Search, text: str | None, rerank: bool
    ) -> Likeness:
        """To these examples, of which the first few are `wanted`, and to any words."""
        none = self._snapshot.signatures_at(search.method, [])
        signatures = {
            name: np.concatenate([empty, *(each.signatures[name] for each in prepared)])
            for name, empty in none.items()
        }
        looks = [self._closer_look(each.described, search) for each in prepared]
        words = None if text is None else Words(self._snapshot, text)
        return Likeness(self._snapshot, search, signatures, wanted, looks, words, rerank)

    def _closer_look(self, described: Description, search: Search) -> CloserLook | None:
        """It sees only texture, so there is none if relief has half the weight or more."""
        weights = search.method.weights
        is_by_relief = 2 * sum(w for term, w in weights.items() if term.is_relief) >= sum(weights.values())
        if described.picture is None or LAYOUT not in search.method.details or is_by_relief:
            return None
        has_detail = described.enlarged <= PARTS.most_enlarged
        return CloserLook(self._snapshot, search, described.picture, self._settings.tile, has_detail)

    def own_scenes(self, prepared: Prepared) -> set[int]:
        """The rows of those that it is a part or a file of, and of their copies."""
        scenes = self._scenes_of(prepared) if prepared.scene is None else {prepared.scene}
        return with_copies(self._snapshot.table, scenes)

    def _scenes_of(self, prepared: Prepared) -> set[int]:
        example = prepared.example
        assert isinstance(example, Query)
        own = {GG_RIGHT.name: prepared.described.signatures[GG_RIGHT.name]}
        ranking = self._search_by(DEFAULT_FOR_IMAGES.name).near(own, 1)
        likely = ranking.rows[ranking.plain(own)[0] <= NEGLIGIBLE]
        equal = np.isclose(self._snapshot.signatures(GG_RIGHT, likely), own[GG_RIGHT.name], rtol=1e-4, atol=0)
        rows = set(self._snapshot.numbering.scenes(likely[equal.all(axis=(1, 2))]).tolist())
        if isinstance(image := example.views[0], str | os.PathLike):
            file, scenes = absolute(file_of(str(image))), enumerate(self._snapshot.scenes)
            paths = ((row, file_of(path)) for row, scene in scenes for path in scene.paths)
            rows |= {row for row, path in paths if path.endswith(file.name) and absolute(path) == file}
        return rows

    def _from_store(self, row: int, search: Search) -> Prepared:
        signatures = self._snapshot.signatures_at(search.method, np.array([row]))
        (hit,) = hits_at(self._snapshot, [row])
        if not search.method.can_compare(signatures)[0]:
            raise WavdexError(
                f"That tile of {hit.scene!r} has no signatures for {search.method.name}: no left view "
                "shows it, or the scene failed. Try GG."
            )
        return Prepared(signatures, hit)

    def _from_outside(self, query: Query, search: Search) -> Prepared:
        level, note = self._white_level(query)
        best = self._noted(self._right_way_round(query, self._usable(query, search, level), search, level))
        best.described.notes += [note] * bool(note and search.method.needs_white_level)
        return Prepared(best.signatures, query, best.described)

    def _usable(self, query: Query, search: Search, level: float) -> Prepared:
        read = self._read(query, search, level)
        if not search.method.can_compare(read.signatures)[0]:
            lack = f"The query has none of what {search.method.name} gives weight to."
            raise WavdexError(read.described.no_stereo or lack)
        return read

    @staticmethod
    def _noted(read: Prepared) -> Prepared:
        if read.described.no_stereo:
            read.described.notes.append(f"Relief was not compared. {read.described.no_stereo}")
        return read

    def _right_way_round(self, query: Query, as_given: Prepared, search: Search, level: float) -> Prepared:
        """Each view is judged alone, which spares most pairs a second matching."""
        if not as_given.described.swapped:
            return as_given
        judge = self._search_by(self._for_images().name)

        def alone(pair: Query) -> Prepared | None:
            return self._try(replace(pair, image=pair.views[0], right=None), judge, level)

        own = _nearest([(query, alone(query))], judge)[1]
        if own <= NEGLIGIBLE:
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
        return level, note * (distance > NEGLIGIBLE)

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
        if measured[-1][1] <= NEGLIGIBLE:
            break
    return min(measured, key=lambda each: each[1])
