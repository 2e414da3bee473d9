"""An open store, and the questions that it answers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, Concatenate

import numpy as np

from wavcore.errors import StoreError, WavdexError
from wavcore.kernels import Array
from wavcore.locations import listing
from wavcore.methods import (
    DEFAULT_FOR_IMAGES,
    DEFAULT_FOR_PAIRS,
    METHODS,
    OUR_OWN,
    Method,
    method_named,
    with_relief,
)
from wavcore.rasters.opening import Image
from wavcore.search import overlaps
from wavcore.search.examples import Example, Examples, Tile
from wavcore.search.filters import allowed_tiles
from wavcore.search.queries import Query
from wavcore.search.rankings import Search
from wavcore.search.rebuilding import StoredTiles
from wavcore.search.results import Hit, Results, hits_at
from wavcore.store.coded import coded_sizes
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot
from wavcore.studies.goodness import goodness_of_fit

__all__ = ["Archive", "Hit", "Query", "Results", "Tile"]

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
        self._search = lru_cache(4)(lambda name: Search(self.snapshot, method_named(name)))
        self._examples = Examples(
            self.snapshot, self.store.settings, self._search, lambda: self._choose(None, pairs=False)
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
        self,
        like: Sequence[Example],
        unlike: Sequence[Example] = (),
        *,
        method: str | None = None,
        k: int = 20,
        relief: float | None = None,
        other_scenes: bool = False,
        not_scenes: Sequence[str] = (),
        in_scenes: Sequence[str] = (),
        where: Sequence[str] = (),
        bbox: Sequence[float] | None = None,
        overlapping: bool = False,
        rerank: bool = True,
    ) -> Results:
        """The `k` tiles most like some examples, and not like others.

        `relief` is its share of the distance, from 0 to 1. `other_scenes` leaves out those that the
        wanted examples come from. `where` holds conditions such as `date=2021..2022-06`.
        """
        if k < 1:
            raise WavdexError(f"k must be at least 1, not {k}.")
        if not like or len(like) + len(unlike) > MAX_EXAMPLES:
            raise WavdexError(f"A search takes up to {MAX_EXAMPLES} examples, at least one of them wanted.")
        examples = [*like, *unlike]
        chosen = self._choose(method, pairs=all(map(self._examples.is_pair, examples)))
        search = self._search((chosen if relief is None else with_relief(chosen, relief)).name)
        prepared = [self._examples.prepare(example, search) for example in examples]
        own_scenes = [self._examples.own_scenes(each) for each in prepared[: len(like)] if other_scenes]
        left_out = set(map(self.scene_row, not_scenes)).union(*own_scenes)
        allowed = allowed_tiles(self.snapshot, left_out, in_scenes, where, bbox)
        signatures = {
            name: np.concatenate([each.signatures[name] for each in prepared])
            for name in prepared[0].signatures
        }

        # Enough that k are left, were each to hide all the tiles around it.
        depth = (
            k
            if overlapping
            else k * math.ceil(2 * self.store.settings.tile / self.store.settings.stride) ** 2
        )
        wanted = {name: each[: len(like)] for name, each in signatures.items()}
        ranking = search.near(wanted, min(depth, 8 * k), allowed)
        distances = ranking.distances(signatures, rerank).combined(len(like))
        order = ranking.order(distances, depth, allowed)
        if not overlapping:
            order = order[overlaps.apart(self.snapshot.tiles(ranking.rows[order]), k)]

        notes = [note for each in prepared for note in each.described.notes]
        return Results(
            method=search.method.name,
            hits=hits_at(self.snapshot, ranking.rows[order], distances.plain[order].tolist()),
            notes=list(dict.fromkeys(notes + [_NO_OWN_SCENE] * (not all(own_scenes)))),
            query=prepared[0].example,
            used=search.method,
            signatures=signatures,
            wanted=len(like),
        )

    def scene_row(self, scene: str) -> int:
        return self.snapshot.scene_row(scene)

    def row_of(self, tile: Tile | Hit) -> int:
        """Its place in the snapshot's tile table."""
        return self._examples.tile_at(tile.scene, tile.x, tile.y)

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
        return {
            "scenes": len(indexed),
            "pairs": sum(scene.is_pair for scene in indexed),
            "items": snapshot.count,
            "failed": [{"scene": s.id, "reason": s.failure} for s in snapshot.scenes if s.failure],
            "notes": [{"scene": s.id, "note": note} for s in indexed for note in s.notes],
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
            held = [m for m in (*OUR_OWN, DEFAULT_FOR_PAIRS) if self.snapshot.holds(m)]
            held += filter(self.snapshot.holds, self.snapshot.methods)
            return next((m for m in held if m.blocks or m.needs_pair == pairs), DEFAULT_FOR_IMAGES)
        method = method_named(name)
        if method.needs_pair and not pairs:
            raise WavdexError(f"{method.name} compares pairs, but the query is a single image. Try GG.")
        return method
