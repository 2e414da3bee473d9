"""Runs of a scene's tiles, and reading them out of their batches."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wavcore.describe.products import signatures_of
from wavcore.errors import DamageError
from wavcore.kernels import Array
from wavcore.methods import Term
from wavcore.metrics.learning import Metric
from wavcore.store import arrays
from wavcore.store.catalogue import Catalogue, StoredBlock
from wavcore.store.tables import Entry

_SLAB_TILES = 8192
_SAMPLE_RUNS = 1024  # each may cost a chunk of every product


class Piece(NamedTuple):
    entry: Entry
    tiles: range
    """Counted from the scene's first."""

    @property
    def ids(self) -> range:
        return self.entry.ids[self.tiles.start : self.tiles.stop]


class Axis:
    """Scenes that have tiles, laid out along a line from the given `starts`, or else end to end."""

    def __init__(self, entries: Sequence[Entry], starts: Sequence[int] | None = None) -> None:
        self._entries = entries
        self._starts = starts or [0, *accumulate(entry.tiles for entry in entries)][:-1]

    def pieces(self, ranges: Iterable[tuple[int, int]]) -> list[Piece]:
        """The tiles that lie within these."""
        found = []
        for low, high in ranges:
            for n in range(max(bisect_right(self._starts, low) - 1, 0), bisect_right(self._starts, high - 1)):
                entry, start = self._entries[n], self._starts[n]
                if tiles := range(max(low - start, 0), min(high - start, entry.tiles)):
                    found.append(Piece(entry, tiles))
        return found


def size_of(pieces: Iterable[Piece]) -> int:
    return sum(len(piece.tiles) for piece in pieces)


def sample(entries: Iterable[Entry], count: int) -> list[Piece]:
    """About so many tiles, in evenly spaced runs. Scenes are taken in the order of their content's hash."""
    distinct = [entry for _, entry in sorted({entry.scene.key: entry for entry in entries}.items())]
    total = sum(entry.tiles for entry in distinct)
    if total <= count:
        return Axis(distinct).pieces([(0, total)])
    runs = min(_SAMPLE_RUNS, count)
    return Axis(distinct).pieces((n * total // runs, n * total // runs + count // runs) for n in range(runs))


def shares(pieces: Sequence[Piece], most: int) -> list[list[Piece]]:
    """As few as can be, of equal size."""
    total = size_of(pieces)
    size, taken = math.ceil(total / math.ceil(total / most)) if total else 0, 0
    found = defaultdict(list)
    for entry, tiles in pieces:
        while tiles:
            found[taken // size].append(Piece(entry, part := tiles[: size - taken % size]))
            taken, tiles = taken + len(part), tiles[len(part) :]
    return list(found.values())


class Slab:
    """Few enough tiles that all their products fit in memory."""

    def __init__(self, pieces: list[Piece], catalogue: Catalogue) -> None:
        self.pieces, self.count = pieces, size_of(pieces)
        self._runs: list[tuple[StoredBlock, range]] = []
        blocks = {key: catalogue.blocks(key) for key in {piece.entry.scene.key for piece in pieces}}
        for entry, tiles in pieces:
            first = 0
            for block in blocks[entry.scene.key].values():
                if run := range(max(tiles.start - first, 0), min(tiles.stop - first, len(block.corners))):
                    self._runs.append((block, run))
                first += len(block.corners)
            if lost := catalogue.damaged.intersection(entry.batches):
                raise DamageError(
                    catalogue.folder / min(lost), f"a batch of scene {entry.scene.id!r} is missing"
                )

    @property
    def corners(self) -> Array:
        return np.array(
            [corner for block, run in self._runs for corner in block.corners[run.start : run.stop]]
        )

    def read(self, product: str) -> Array | None:
        """NaN for the tiles that lack it, or None if all do."""
        targets, sources, start = defaultdict[Path, list[int]](list), defaultdict[Path, list[int]](list), 0
        for block, run in self._runs:
            if rows := block.products.get(product):
                targets[rows.batch] += range(start, start + len(run))
                sources[rows.batch] += range(rows.start + run.start, rows.start + run.stop)
            start += len(run)
        found = None
        for batch, rows_there in sources.items():
            values = arrays.read(batch / product, slice(first := min(rows_there), max(rows_there) + 1))
            if found is None:
                found = np.full((self.count, *values.shape[1:]), np.nan, values.dtype)
            found[targets[batch]] = values[np.subtract(rows_there, first)]
        return found

    def signatures(self, terms: Iterable[Term], metrics: Mapping[str, Metric]) -> dict[str, Array]:
        """Of the terms that any of its tiles has, each through its metric if it has one."""
        stored = ((term, self.read(signatures_of(term))) for term in terms)
        return {
            term.name: metrics[term.name].embed(values) if term.learn else values
            for term, values in stored
            if values is not None
        }


def slabs(folder: Path, pieces: Sequence[Piece]) -> Iterator[Slab]:
    """`folder` holds the batches."""
    catalogue = Catalogue(folder, (piece.entry for piece in pieces))
    return (Slab(share, catalogue) for share in shares(pieces, _SLAB_TILES))
