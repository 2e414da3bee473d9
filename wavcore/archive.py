"""Searching an indexed archive. Nothing here starts a server or a cluster."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.methods import DEFAULT_FOR_IMAGES, GG_RIGHT, METHODS, Method, Term, method_named, terms_of
from wavcore.pipeline.queries import Description, LevelDoubt, describe
from wavcore.rasters.reader import Image
from wavcore.rasters.tiling import Box
from wavcore.search.ranking import Ranker
from wavcore.store.root import FORMAT, Store
from wavcore.store.snapshots import Snapshot


@dataclass(frozen=True)
class Hit:
    scene: str
    x: int
    y: int
    """The tile's corner, in pixels of the scene's right view."""
    distance: float
    label: str


@dataclass(frozen=True)
class Results:
    method: str
    hits: list[Hit]
    """Nearest first."""
    doubt: LevelDoubt | None = None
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
    ) -> Results:
        """The `k` tiles most like an image, or like the pair whose left view is `image`.

        `window` is x, y, width and height in the image, or in the right view of a pair.
        """
        chosen = self._choose(method, pair=right is not None)
        images, terms = [image] if right is None else [right, image], terms_of([chosen], pair=True)
        box = None if window is None else Box(*map(int, window))
        described = self._describe(images, terms, box, white_level)
        if described.doubt and self._twins(described.signatures).any():
            described.doubt = None
        # A level that makes the query a stored tile settles the doubt, and the right view alone tells.
        for level in described.doubt.others if described.doubt else []:
            if self._twins(self._describe(images[:1], [GG_RIGHT], box, level).signatures).any():
                described = self._describe(images, terms, box, level)
                break
        hits = self._search(chosen, described.signatures, k)
        return Results(chosen.name, hits, described.doubt, described.pixels)

    def query_tile(
        self, scene: str, x: int = 0, y: int = 0, *, method: str | None = None, k: int = 20
    ) -> Results:
        """The `k` tiles most like the stored tile that covers pixel (x, y) of a scene."""
        row = self._tile_at(scene, x, y)
        chosen = self._choose(method, pair=self.snapshot.scene(int(self.snapshot.tiles[row, 0])).is_pair)
        signatures = {
            t.name: self.snapshot.signatures(t)[row : row + 1] for t in terms_of([chosen], pair=True)
        }
        if any(np.isnan(values).any() for values in signatures.values()):
            raise WavdexError(f"Scene {scene!r} has no signatures for {chosen.name}; `wavdex info` says why.")
        return Results(chosen.name, self._search(chosen, signatures, k), query=self._hit(row, 0.0))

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
            "methods": [name for name, method in METHODS.items() if snapshot.holds(method)],
            "labels": snapshot.labelling,
            "settings": asdict(self.store.settings),
            "white_levels": {dtype: levels[0] for dtype, levels in snapshot.white_levels.items()},
            "format": FORMAT,
            "bytes": size,
            "bytes_per_pixel": size / pixels if pixels else None,
        }

    def _describe(
        self, images: Sequence[Image], terms: Sequence[Term], box: Box | None, white_level: float | None
    ) -> Description:
        settings = self.store.settings
        if white_level is not None:
            settings = settings.changed(white_level=white_level)
        return describe(images, terms, settings, self.snapshot.white_levels, box)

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

    def _search(self, method: Method, query: Mapping[str, Array], k: int) -> list[Hit]:
        if k < 1:
            raise WavdexError(f"k must be at least 1, not {k}.")
        rows, signatures = self.snapshot.items(method)
        distances = method.distances(signatures, query)[0]
        # A pair cropped to one tile lacks the part of the left view that the parallax moved out of
        # the crop, which can leave it nearer to another tile. Its right view still tells which it is.
        twins = self._twins(query)[rows]
        if twins.any() and not twins[distances.argmin()]:
            nearest_twin = np.flatnonzero(twins)[distances[twins].argmin()]
            distances[nearest_twin] = np.nextafter(distances.min(), np.float32(0))
        return [
            self._hit(rows[item], float(distances[item])) for item in self._ranker(len(rows))(distances, k)
        ]

    def _twins(self, query: Mapping[str, Array]) -> Array:
        """Which tiles have the query's very right view, going by its GG signature."""
        same = np.isclose(self.snapshot.signatures(GG_RIGHT), query[GG_RIGHT.name], rtol=1e-4, atol=0)
        return np.asarray(same.all(axis=(1, 2)))

    def _hit(self, row: int, distance: float) -> Hit:
        scene, x, y = self.snapshot.tiles[row].tolist()
        return Hit(self.snapshot.scene_ids[scene], x, y, distance, self.snapshot.scene_labels[scene])

    def _tile_at(self, scene: str, x: int, y: int) -> int:
        """The tile whose corner is nearest to a pixel, among those that cover it."""
        ids, tiles = self.snapshot.scene_ids.tolist(), self.snapshot.tiles
        if scene not in ids:
            similar = "".join(f" Did you mean {each!r}?" for each in difflib.get_close_matches(scene, ids, 1))
            raise WavdexError(f"The store has no scene called {scene!r}.{similar}")
        offsets = np.array([x, y]) - tiles[:, 1:]
        covers = (tiles[:, 0] == ids.index(scene)) & (
            (offsets >= 0) & (offsets < self.store.settings.tile)
        ).all(1)
        if not covers.any():
            raise WavdexError(f"No tile of scene {scene!r} covers pixel {x}, {y}.")
        return int(np.flatnonzero(covers)[offsets[covers].sum(axis=1).argmin()])
