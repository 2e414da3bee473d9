"""An open store, and the questions that it answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import lru_cache, wraps
from itertools import chain
from pathlib import Path
from typing import Any, Concatenate

import numpy as np

from wavcore.errors import StoreError, WavdexError
from wavcore.kernels import Array
from wavcore.locations import listing
from wavcore.methods import (
    DEFAULT_FOR_IMAGES,
    DEFAULT_FOR_PAIRS,
    FUSED,
    METHODS,
    OUR_OWN,
    Method,
    method_named,
    with_relief,
)
from wavcore.networks import are_installed
from wavcore.outputs.targets import check_targets, replacing
from wavcore.rasters.opening import Image
from wavcore.search.chips import Answer, Answers, answer_each, chips_in
from wavcore.search.examples import Example, Examples
from wavcore.search.filters import Scope
from wavcore.search.finding import Finder
from wavcore.search.hits import Hit
from wavcore.search.options import Options, options_and_filters
from wavcore.search.places import Place, Tile, Window, tile_at
from wavcore.search.queries import Query
from wavcore.search.rankings import Search
from wavcore.search.rebuilding import StoredTiles
from wavcore.search.results import Results
from wavcore.search.thumbnails import Thumbnails
from wavcore.store.coded import coded_sizes
from wavcore.store.copies import copy_notes
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot
from wavcore.studies.goodness import goodness_of_fit

__all__ = ["Answer", "Answers", "Archive", "Hit", "Place", "Query", "Results", "Tile", "Window"]

MAX_EXAMPLES = 64
_NO_OWN_SCENE = "An example is no file or tile of the archive; --not-scene names its scene."


def _outliving_snapshots[**Arguments, Result](
    method: Callable[Concatenate[Archive, Arguments], Result],
) -> Callable[Concatenate[Archive, Arguments], Result]:
    """Later runs delete an old snapshot, perhaps before all of it was read."""

    @wraps(method)
    def again_if_replaced(
        archive: Archive, /, *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Result:
        try:
            return method(archive, *arguments, **options)
        except StoreError:
            if not archive.refresh():
                raise
            return method(archive, *arguments, **options)

    return again_if_replaced


class Archive:
    """A store as its latest run left it. `refresh` moves on to a later run."""

    def __init__(self, store: str | Path) -> None:
        self._open(store)

    def _open(self, store: str | Path) -> None:
        self.store = Store(store)
        self.snapshot = Snapshot(self.store)
        self.thumbnails = Thumbnails(self.store, self.snapshot)
        self._search = lru_cache(4)(lambda name: Search(self.snapshot, method_named(name)))
        self._examples = Examples(
            self.snapshot, self.store.settings, self._search, lambda: self._best(False, METHODS["wavcov"])
        )

    def refresh(self) -> bool:
        """Move on to the latest run; returns whether there was a later one."""
        later = Store(self.store.path).snapshot != self.snapshot.number
        if later:
            self._open(self.store.path)
        return later

    def query(
        self,
        image: Image,
        right: Image | None = None,
        *,
        window: Sequence[int] | None = None,
        white_level: float | None = None,
        pixel_size: float | None = None,
        rate: float | None = None,
        **options: Any,
    ) -> Results:
        """`search` for one `Query`: an image, or the pair whose left view is `image`."""
        return self.search([Query(image, right, window, white_level, pixel_size, rate)], **options)

    def query_tile(self, scene: str, x: int = 0, y: int = 0, **options: Any) -> Results:
        """`search` for the stored tile that covers pixel (x, y) of a scene."""
        return self.search([Tile(scene, x, y)], **options)

    @_outliving_snapshots
    def search(
        self, /, like: Sequence[Example] = (), unlike: Sequence[Example] = (), **options: Any
    ) -> Results:
        """The tiles most like some examples, and not like others.

        An example is an image, a `Query`, a `Tile`, a `Place`, a `Window` or a `Hit`. The keywords are
        those of `Options` and `Filters`: `method`, `k`, `min_score`, `text`, `relief`, `overlapping`,
        `rerank`, `other_scenes`, `not_scenes`, `in_scenes`, `where`, `bbox`, `within` and `since`.
        For example:

            archive.search([Place(-81.66, 30.32)], k=5, other_scenes=True, within="coast.geojson")
        """
        chosen, filters = options_and_filters(**options)
        return self._answer(like, unlike, chosen, Scope(self.snapshot, filters))

    @_outliving_snapshots
    def query_each(
        self,
        /,
        chips: str | Path | Mapping[str, Example],
        unlike: Sequence[Example] = (),
        *,
        single: bool = False,
        white_level: float | None = None,
        pixel_size: float | None = None,
        rate: float | None = None,
        **options: Any,
    ) -> Answers:
        """`search` for each image and pair below a folder, or for each example in a mapping by name.

        `single` takes a folder's images on their own, and the next three say how to read them, as in a
        `Query`. A bad chip raises nothing: its answer has an `error`. For example:

            for answer in archive.query_each("chips", k=3, since="2026-05-01"):
                print(answer.chip, answer.error or answer.hits)
        """
        chosen, filters = options_and_filters(**options)
        scope = Scope(self.snapshot, filters)
        if chosen.method:  # a fault that every chip would have is the caller's
            self._search_for(chosen, pairs=True)
        for example in unlike:
            self._examples.locate(example)
        if not isinstance(chips, Mapping):
            chips = chips_in(chips, single, white_level=white_level, pixel_size=pixel_size, rate=rate)
        return answer_each(chips, lambda chip: self._answer([chip], unlike, chosen, scope))

    def _answer(
        self, like: Sequence[Example], unlike: Sequence[Example], options: Options, scope: Scope
    ) -> Results:
        if not (like or (options.text is not None and not unlike)) or len(like) + len(unlike) > MAX_EXAMPLES:
            raise WavdexError(f"A search takes up to {MAX_EXAMPLES} examples, at least one of them wanted.")
        examples, filters = [*map(self._examples.locate, (*like, *unlike))], scope.filters
        search = self._search_for(options, pairs=all(map(self._examples.is_pair, examples)))
        prepared = [self._examples.prepare(example, search) for example in examples]
        own = [self._examples.own_scenes(each) for each in prepared[: len(like)] if filters.other_scenes]
        left_out = sorted(set[int]().union(*own))
        likeness = self._examples.likeness(prepared, len(like), search, options.text, options.rerank)
        finder = Finder(likeness, scope.allowed(left_out), options)
        hits = finder.hits(self.store.settings)
        notes = [note for each in prepared for note in each.described.notes] + scope.notes + finder.notes
        return Results(
            method=search.method.name,
            hits=hits,
            notes=list(dict.fromkeys(notes + [_NO_OWN_SCENE] * (not all(own)))),
            query=prepared[0].example if prepared else None,
            likeness=likeness,
            filters=replace(filters, not_scenes=[*filters.not_scenes, *self.snapshot.scene_ids[left_out]]),
            store=self.store.path,
        )

    def _search_for(self, options: Options, pairs: bool) -> Search:
        method = self._choose(options.method, pairs)
        return self._search((method if options.relief is None else with_relief(method, options.relief)).name)

    def write_map(self, results: Results, path: str | Path, overwrite: bool = False) -> list[str]:
        """Write the score of each tile that a search's filters left, from 0 to 1.

        The file is a float32 COG, NaN where there is no such tile. Returns notes on what it lacks.
        For example, `archive.write_map(archive.query("tank.png", in_scenes=["harbour"]), "tanks.tif")`.
        """
        from wavcore.search.maps import likeness_map  # PROJ would slow every other query

        images = results.query.views if isinstance(results.query, Query) else []
        files = [image for image in images if not isinstance(image, np.ndarray)]
        check_targets([target := Path(path).expanduser()], chain(files, self.inputs()), overwrite)
        content, notes = likeness_map(self.store.settings, results)
        with replacing(target) as draft:
            draft.write_bytes(content)
        return notes

    def scene_row(self, scene: str) -> int:
        return self.snapshot.scene_row(scene)

    def row_of(self, tile: Tile | Hit) -> int:
        """Its place in the snapshot's tile table."""
        return tile_at(self.snapshot, tile.scene, tile.x, tile.y)

    def inputs(self) -> Iterator[str]:
        """Every file that the store was indexed from."""
        for scene in self.snapshot.scenes:
            yield from (scene.source, *scene.files)
        yield from filter(None, [self.store.settings.dem])

    @property
    def methods(self) -> list[Method]:
        """All that the store has the signatures for."""
        known = {method.name: method for method in [*METHODS.values(), *self.snapshot.methods]}
        return list(filter(self.snapshot.holds, known.values()))

    @_outliving_snapshots
    def rebuild(self, scene: str, x: int = 0, y: int = 0) -> dict[str, Array]:
        """What the store holds of the tile at a pixel: `right`, and any of `compensated`, `left`, `heights`.

        Views are float32 in which white is 255; the right one is RGB if it has colour.
        """
        return StoredTiles(self.store, self.snapshot).images(self.row_of(Tile(scene, x, y)))

    def goodness_of_fit(self, methods: Sequence[str] = ()) -> dict[str, float]:
        """The mean Kolmogorov-Smirnov distance of each model in these methods, or in the store's."""
        chosen = [method_named(name) for name in methods] or self.snapshot.methods
        for method in chosen:
            self.snapshot.require(method)
        return goodness_of_fit(self.store, self.snapshot, chosen)

    def info(self) -> dict[str, Any]:
        """What `wavdex info --json` prints."""
        snapshot = self.snapshot
        indexed = [entry.scene for entry in snapshot.table.entries if entry.tiles]
        size = sum(stamp[0] for stamp in listing(self.store.path).values())
        pixels = sum(scene.width * scene.height for scene in indexed)
        notes = [(scene.id, note) for scene in indexed for note in scene.notes]
        notes += copy_notes(snapshot.table.entries).items()
        return {
            "scenes": len(indexed),
            "pairs": sum(scene.is_pair for scene in indexed),
            "items": snapshot.count,
            "failed": [{"scene": s.id, "reason": s.failure} for s in snapshot.scenes if s.failure],
            "notes": [{"scene": scene, "note": note} for scene, note in notes],
            "methods": [method.name for method in self.methods],
            "default_method": self._choose(None, pairs=any(scene.is_pair for scene in indexed)).name,
            "labels": snapshot.contents.labelling,
            "settings": asdict(self.store.settings),
            "white_levels": {dtype: levels[0] for dtype, levels in snapshot.contents.white_levels.items()},
            "resolutions": {s.id: s.resolution for s in indexed if s.resolution},
            "format": self.store.record.format,
            "bytes": size,
            "bytes_per_pixel": size / pixels if pixels else None,
            "quantized": coded_sizes(
                StoredTiles(self.store, snapshot).batches() if self.store.settings.quantizer else []
            ),
        }

    def _choose(self, name: str | None, pairs: bool) -> Method:
        """The method named, else the store's best that uses all of the query."""
        if name is None:
            fused = filter(self._covers_all, FUSED.values() if are_installed() else ())
            return next(fused, None) or self._best(pairs)
        method = method_named(name)
        if method.needs_pair and not pairs:
            raise WavdexError(f"{method.name} compares pairs, but the query is a single image. Try GG.")
        return method

    def _best(self, pairs: bool, *preferred: Method) -> Method:
        """Of those that need no network."""
        held = [m for m in (*preferred, *OUR_OWN, DEFAULT_FOR_PAIRS) if self._covers_all(m)]
        held += filter(self._covers_all, self.snapshot.methods)
        return next((m for m in held if m.blocks or m.needs_pair == pairs), DEFAULT_FOR_IMAGES)

    def _covers_all(self, method: Method) -> bool:
        return self.snapshot.holds(method) and method.name not in self.snapshot.contents.partial
