"""Searching an indexed archive. Nothing here starts a server or a cluster."""

import difflib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.methods import DEFAULT_FOR_IMAGES, METHODS, Method, method_named, terms_of
from wavcore.pipeline.goodness import goodness_of_fit
from wavcore.pipeline.queries import Description, LevelDoubt, Query, describe
from wavcore.planes import Box
from wavcore.rasters.reader import Image
from wavcore.search.ranking import Ranker
from wavcore.store.root import FORMAT, Store
from wavcore.store.snapshots import Snapshot
from wavcore.terms import GG_RIGHT


@dataclass(frozen=True)
class Hit:
    scene: str
    x: int
    y: int
    width: int
    height: int
    """The tile, in pixels of the scene's right file."""
    distance: float
    label: str
    lon: float | None = None
    lat: float | None = None
    """Of its centre, in WGS 84 degrees, if the scene has a CRS or RPCs."""
    footprint: list[list[float]] | None = None
    """Its four corners likewise."""


@dataclass(frozen=True)
class Results:
    method: str
    hits: list[Hit]
    """Nearest first."""
    doubt: LevelDoubt | None = None
    notes: list[str] = field(default_factory=list)
    query: Array | Hit | None = field(default=None, repr=False, compare=False)
    """The grey pixels or the stored tile that was searched for."""


class Archive:
    """A store as its latest run left it. Open it again to see a later run."""

    def __init__(self, store: str | Path) -> None:
        self.store = Store(store)
        self.snapshot = Snapshot(self.store)
        self._ranker = cache(Ranker)  # its shuffle depends only on the number of items

    def query(
        self,
        image: Image,
        right: Image | None = None,
        *,
        method: str | None = None,
        k: int = 20,
        window: Sequence[int] | None = None,
        white_level: float | None = None,
        pixel_size: float | None = None,
        rerank: bool = True,
    ) -> Results:
        """The `k` tiles most like an image, or like the pair whose left view is `image`.

        `window` is x, y, width and height in the image, or in the right view of a pair. `pixel_size`
        is its metres per pixel, if the file does not say.
        """
        chosen = self._choose(method, pair=right is not None)
        images = [image] if right is None else [right, image]
        box = None if window is None else Box(*map(int, window))
        described = self._describe(Query(images, box, white_level, pixel_size), chosen)
        signatures, twins = described.signatures, np.flatnonzero(self._twins(described.signatures))
        if described.no_stereo:
            stored = self._stored(twins[0], chosen) if len(twins) else None
            if not stored:
                raise WavdexError(described.no_stereo)
            signatures = stored
        doubt = None if len(twins) else described.doubt
        hits = self._search(chosen, signatures, k, rerank)
        return Results(chosen.name, hits, doubt, described.notes, described.pixels)

    def query_tile(
        self,
        scene: str,
        x: int = 0,
        y: int = 0,
        *,
        method: str | None = None,
        k: int = 20,
        rerank: bool = True,
    ) -> Results:
        """The `k` tiles most like the stored tile that covers pixel (x, y) of a scene."""
        row = self._tile_at(scene, x, y)
        chosen = self._choose(method, pair=self.snapshot.scene(int(self.snapshot.tiles[row, 0])).is_pair)
        if not (signatures := self._stored(row, chosen)):
            raise WavdexError(
                f"That tile of {scene!r} has no signatures for {chosen.name}: its left view "
                "does not show it, or the scene failed. Try GG."
            )
        return Results(chosen.name, self._search(chosen, signatures, k, rerank), query=self._hit(row, 0.0))

    def goodness_of_fit(self, methods: Sequence[str] = ()) -> dict[str, float]:
        """The mean Kolmogorov-Smirnov distance of each model in these methods, or in the store's."""
        chosen = [method_named(name) for name in methods] or self.snapshot.methods
        for method in chosen:
            self.snapshot.require(method)
        return goodness_of_fit(self.store, self.snapshot, chosen)

    def info(self) -> dict[str, Any]:
        """What `wavdex info --json` prints."""
        snapshot = self.snapshot
        indexed = [snapshot.scenes[row] for row in np.unique(snapshot.tiles[:, 0])]
        size = sum(path.stat().st_size for path in self.store.path.rglob("*") if path.is_file())
        pixels = sum(scene.width * scene.height for scene in indexed)
        return {
            "scenes": len(indexed),
            "pairs": sum(scene.is_pair for scene in indexed),
            "items": len(snapshot.tiles),
            "failed": [{"scene": s.id, "reason": s.failure} for s in snapshot.scenes if s.failure],
            "notes": [{"scene": s.id, "note": note} for s in indexed for note in s.notes],
            "methods": list({m.name: m for m in [*METHODS.values(), *snapshot.methods] if snapshot.holds(m)}),
            "labels": snapshot.labelling,
            "settings": asdict(self.store.settings),
            "white_levels": {dtype: levels[0] for dtype, levels in snapshot.white_levels.items()},
            "resolutions": {s.id: s.resolution for s in indexed if s.resolution},
            "format": FORMAT,
            "bytes": size,
            "bytes_per_pixel": size / pixels if pixels else None,
        }

    def _describe(self, query: Query, method: Method) -> Description:
        """A reading of the query that makes its right view a stored tile is the right one."""
        ask = partial(describe, settings=self.store.settings, archive_levels=self.snapshot.white_levels)
        described = ask(query, method)
        if not described.alternatives or self._twins(described.signatures).any():
            return described
        for other in described.alternatives:
            with suppress(WavdexError):
                if self._twins(ask(other, DEFAULT_FOR_IMAGES).signatures).any():
                    return ask(other, method)
        return described

    def _stored(self, row: int, method: Method) -> dict[str, Array] | None:
        found = {
            term.name: self.snapshot.signatures(term)[row : row + 1] for term in terms_of([method], pair=True)
        }
        return None if any(np.isnan(values).any() for values in found.values()) else found

    def _choose(self, name: str | None, pair: bool) -> Method:
        """The method named, else the store's first that uses all of the query."""
        if name is None:
            suited = [m for m in self.snapshot.methods if m.needs_pair == pair and self.snapshot.holds(m)]
            method = [*suited, DEFAULT_FOR_IMAGES][0]
        else:
            method = method_named(name)
        if method.needs_pair and not pair:
            raise WavdexError(f"{method.name} compares pairs, but the query is a single image. Try GG.")
        self.snapshot.require(method)
        return method

    def _search(self, method: Method, query: Mapping[str, Array], k: int, rerank: bool) -> list[Hit]:
        if k < 1:
            raise WavdexError(f"k must be at least 1, not {k}.")
        rows, signatures = self.snapshot.items(method)
        distances = method.distances(signatures, query)[0]
        second = method.second_distances(signatures, query) if rerank else None
        order = self._ranker(len(rows))(distances, k, None if second is None else second[0]).tolist()
        # A pair cropped to one tile lacks the part of the left view that the parallax moved out of
        # the crop, which can leave it nearer to another tile. Its right view still tells which it is.
        twins = self._twins(query)[rows]
        if twins.any() and not twins[order[0]]:
            twin = int(np.flatnonzero(twins)[distances[twins].argmin()])
            distances[twin] = np.nextafter(distances[order[0]], np.float32(0))
            order = [twin, *(item for item in order if item != twin)][:k]
        return [self._hit(rows[item], float(distances[item])) for item in order]

    def _twins(self, query: Mapping[str, Array]) -> Array:
        """Which tiles have the query's very right view, going by its GG signature."""
        same = np.isclose(self.snapshot.signatures(GG_RIGHT), query[GG_RIGHT.name], rtol=1e-4, atol=0)
        return np.asarray(same.all(axis=(1, 2)))

    def _hit(self, row: int, distance: float) -> Hit:
        scene, x, y, width, height = self.snapshot.tiles[row].tolist()
        hit = Hit(
            self.snapshot.scene_ids[scene], x, y, width, height, distance, self.snapshot.scene_labels[scene]
        )
        if np.isnan(self.snapshot.places[row]).any():
            return hit
        (lon, lat), *corners = self.snapshot.places[row].tolist()
        return replace(hit, lon=lon, lat=lat, footprint=corners)

    def _tile_at(self, scene: str, x: int, y: int) -> int:
        """The tile whose corner is nearest to a pixel, among those that cover it."""
        ids, tiles = self.snapshot.scene_ids.tolist(), self.snapshot.tiles
        if scene not in ids:
            similar = "".join(f" Did you mean {each!r}?" for each in difflib.get_close_matches(scene, ids, 1))
            raise WavdexError(f"The store has no scene called {scene!r}.{similar}")
        offsets = np.array([x, y]) - tiles[:, 1:3]
        covers = (tiles[:, 0] == ids.index(scene)) & ((offsets >= 0) & (offsets < tiles[:, 3:])).all(axis=1)
        if not covers.any():
            raise WavdexError(f"No tile of scene {scene!r} covers pixel {x}, {y}.")
        return int(np.flatnonzero(covers)[offsets[covers].sum(axis=1).argmin()])
