"""Folding the tiles of one place into one hit."""

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import GG_RIGHT
from wavcore.search.ground import in_space, in_tile, shared_with_tile
from wavcore.store.copies import tile_marks
from wavcore.store.snapshots import Snapshot

_SHARED = 0.25  # of the smaller tile. However two grids lie, a tile shares so much with one of the other.
_SLACK = 1e-3  # for places that were rounded on their way


def by_place(snapshot: Snapshot, rows: Array, count: int) -> list[Array]:
    """The first `count` places among ranked tiles: for each, where in `rows` its tiles are, best first.

    A tile joins the first place whose best tile it repeats or overlaps. Those that rank behind the last
    place's successor are left out, so that the answer does not depend on how many were given.
    """
    tiles, heads, found = _Tiles(snapshot, rows), np.full(len(rows), -1), 0
    while len(loose := np.flatnonzero(heads < 0)) and found < count:
        heads[loose[tiles.are_with(loose[0], loose)]] = heads[loose[0]] = found
        found += 1
    heads = heads[: loose[0]] if len(loose) else heads
    return np.split(np.argsort(heads, kind="stable"), np.cumsum(np.bincount(heads)))[:-1]


class _Tiles:
    def __init__(self, snapshot: Snapshot, rows: Array) -> None:
        table = snapshot.tiles(rows).astype(int)
        scenes, owners = np.unique(table[:, 0], return_inverse=True)
        entries = map(snapshot.table.entry, scenes.tolist())
        # Copies of a scene are one picture, so their pixels say what overlaps.
        pictures = np.array([entry.fingerprint or entry.scene.key for entry in entries], str)
        self._pictures = np.unique(pictures, return_inverse=True)[1][owners]
        self._starts, self._sizes = table[:, 1:3], table[:, 3:]
        self._marks = tile_marks(snapshot.signatures(GG_RIGHT, rows))
        self._ground = in_space(_filled_in(snapshot.places(rows), self._marks))
        self._radii = np.linalg.norm(self._ground[:, 1:] - self._ground[:, :1], axis=2).max(axis=1)

    def are_with(self, head: int, others: Array) -> Array:
        """Which of these tiles show the place that one does."""
        same_picture = self._pictures[others] == self._pictures[head]
        shared = (self._sizes[others] - np.abs(self._starts[others] - self._starts[head])).clip(0)
        found = same_picture & (shared.prod(axis=1) >= _SHARED * self._sizes[others].prod(axis=1))
        found |= (self._marks[others] == self._marks[head]) & bool(self._marks[head])
        gaps = np.linalg.norm(self._ground[others, 0] - self._ground[head, 0], axis=1)
        near = ~found & ~same_picture & (gaps < self._radii[others] + self._radii[head])
        if near.any():
            corners = in_tile(self._ground[head], self._ground[others[near], 1:])
            found[near] = shared_with_tile(corners) >= _SHARED - _SLACK
        return found


def _filled_in(places: Array, marks: Array) -> Array:
    """A copy that has lost its georeference lies where its original does."""
    is_placed = ~np.isnan(places).any(axis=(1, 2))
    originals = dict(zip(marks[is_placed].tolist(), np.flatnonzero(is_placed).tolist(), strict=True))
    for row in np.flatnonzero(~is_placed & (marks > 0)):
        places[row] = places[originals.get(int(marks[row]), row)]
    return places
