"""What a search is for: images, pairs and stored tiles, each brought to the form of the archive's items."""

import difflib
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from wavcore.archive.queries import Description, LevelDoubt, Query, describe
from wavcore.archive.results import Hit, hit_at
from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.locations import absolute
from wavcore.methods import DEFAULT_FOR_IMAGES, Method
from wavcore.rasters.reader import Image
from wavcore.settings import Settings
from wavcore.store.snapshots import Snapshot
from wavcore.terms import GG_RIGHT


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
    twins: Array
    """The tiles that have its very right view."""
    doubt: LevelDoubt | None = None
    notes: list[str] = field(default_factory=list)


class Examples:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._snapshot = snapshot
        self._describe = partial(describe, settings=settings, archive_levels=snapshot.white_levels)

    def is_pair(self, example: Example) -> bool:
        if isinstance(example, Tile | Hit):
            return self._snapshot.scene(self.scene_row(example.scene)).is_pair
        return isinstance(example, Query) and example.right is not None

    def prepare(self, example: Example, method: Method) -> Prepared:
        if not isinstance(example, Tile | Hit):
            return self._from_outside(example if isinstance(example, Query) else Query(example), method)
        row = self.tile_at(example.scene, example.x, example.y)
        if not method.can_compare(signatures := self._stored(row, method))[0]:
            raise WavdexError(
                f"That tile of {example.scene!r} has no signatures for {method.name}: no left view "
                "shows it, or the scene failed. Try GG."
            )
        return Prepared(signatures, hit_at(self._snapshot, row, 0.0), np.array([row]))

    def own_scenes(self, prepared: Prepared) -> set[int]:
        """The rows of those that it is a tile or a file of."""
        rows = set(self._snapshot.tiles[prepared.twins, 0].tolist())
        if isinstance(prepared.example, Query) and isinstance(
            image := prepared.example.views[0], str | os.PathLike
        ):
            file, scenes = absolute(image), enumerate(self._snapshot.scenes)
            paths = ((row, path) for row, scene in scenes for path in scene.paths if path.endswith(file.name))
            rows |= {row for row, path in paths if absolute(path) == file}
        return rows

    def scene_row(self, scene: str) -> int:
        ids = self._snapshot.scene_rows
        if scene not in ids:
            similar = "".join(f" Did you mean {each!r}?" for each in difflib.get_close_matches(scene, ids, 1))
            raise WavdexError(f"The store has no scene called {scene!r}.{similar}")
        return ids[scene]

    def _from_outside(self, query: Query, method: Method) -> Prepared:
        described, twins = self._reading(query, method)
        signatures = {
            term.name: self._snapshot.as_stored(term, described.signatures.get(term.name))
            for term in method.terms
        }
        if described.no_stereo and len(twins):
            signatures = self._stored(twins[0], method)
        elif described.no_stereo and not (method.blocks and described.overlap):
            raise WavdexError(described.no_stereo)
        elif described.no_stereo:
            described.notes.append("The left view shows too little of the query, so relief was not compared.")
        if not method.can_compare(signatures)[0]:
            raise WavdexError(
                described.no_stereo or f"The query has none of what {method.name} gives weight to."
            )
        doubt = None if len(twins) else described.doubt
        return Prepared(signatures, query, twins, doubt, described.notes)

    def _reading(self, query: Query, method: Method) -> tuple[Description, Array]:
        """A reading of the query that makes its right view a stored tile is the right one."""
        described = self._describe(query, method)
        twins = self._twins(described)
        for other in [] if len(twins) else described.alternatives:
            with suppress(WavdexError):
                if len(found := self._twins(self._describe(other, DEFAULT_FOR_IMAGES))):
                    return self._describe(other, method), found
        return described, twins

    def _twins(self, described: Description) -> Array:
        stored, own = self._snapshot.signatures(GG_RIGHT), described.signatures[GG_RIGHT.name]
        likely = np.flatnonzero(np.isclose(stored[:, 0, 0], own[0, 0, 0], rtol=1e-4, atol=0))
        return likely[np.all(np.isclose(stored[likely], own, rtol=1e-4, atol=0), axis=(1, 2))]

    def _stored(self, row: int, method: Method) -> dict[str, Array]:
        return {
            term.name: self._snapshot.signatures(term)[row : row + 1].astype(np.float32)
            for term in method.terms
        }

    def tile_at(self, scene: str, x: int, y: int) -> int:
        """The tile whose corner is nearest to a pixel, among those that cover it."""
        rows = self._snapshot.rows_of_scene(self.scene_row(scene))
        tiles = self._snapshot.tiles[rows]
        offsets = np.array([x, y]) - tiles[:, 1:3]
        covers = ((offsets >= 0) & (offsets < tiles[:, 3:])).all(axis=1)
        if not covers.any():
            raise WavdexError(f"No tile of scene {scene!r} covers pixel {x}, {y}.")
        return int(rows[covers][offsets[covers].sum(axis=1).argmin()])
