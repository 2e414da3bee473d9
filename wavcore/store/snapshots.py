"""A snapshot is all that a search reads: scenes, tiles and signatures, as one run left them."""

import difflib
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from wavcore.errors import StoreError, WavdexError
from wavcore.kernels import Array
from wavcore.methods import Method, Term, is_known, method_named
from wavcore.metrics.learning import Metric
from wavcore.sources.scenes import Scene
from wavcore.store import format1
from wavcore.store.learned import Learned
from wavcore.store.numbering import Numbering
from wavcore.store.root import METRICS, SCENES, SEGMENTS, Store
from wavcore.store.segments import BOX, PLACES, Segment
from wavcore.store.tables import SceneTable, as_table, read_part

ROWS_AT_ONCE = 1 << 15
type Selection = Array | Sequence[int] | None
"""Rows of tiles; None for all."""


def scene_table(store: Store) -> SceneTable:
    """That of the current snapshot, even if the rest of it is damaged."""
    folder = store.path / SCENES
    if contents := store.record.contents:
        return SceneTable((read_part(folder, part) for part in contents.scenes), folder)
    return SceneTable([as_table(format1.entries(store) if store.snapshot else [])], folder)


class Snapshot:
    """The store's current one. Tiles are named by row, and only those asked for are read."""

    def __init__(self, store: Store) -> None:
        if not store.snapshot:
            raise StoreError(f"Nothing has been indexed into {store.path}. Run `wavdex index` first.")
        self.number = store.snapshot
        self.learned: Learned | format1.FormerSnapshot
        self.segments: Sequence[Segment | format1.FormerSnapshot]
        if contents := store.record.contents:
            self.learned = Learned(store.path / METRICS / contents.metric)
            self.segments = [Segment(store.path / SEGMENTS / each.name) for each in contents.segments]
        else:
            self.learned = former = format1.FormerSnapshot(store)
            self.segments, contents = [former], former.contents
        self.contents, self.terms, self.table = contents, contents.terms, scene_table(store)
        self.numbering = Numbering(self.table.first_tiles, self.table.counts, contents.segments)
        self.count, self.scene_ids = self.numbering.count, self.table.ids

    @cached_property
    def methods(self) -> list[Method]:
        """Those it was indexed with, less any that this wavdex lacks."""
        return [self._as_fitted(method_named(name)) for name in self.contents.methods if is_known(name)]

    @property
    def scenes(self) -> list[Scene]:
        return [entry.scene for entry in self.table.entries]

    def scene(self, row: int) -> Scene:
        return self.table.entry(row).scene

    def scene_row(self, scene: str) -> int:
        if scene not in self._scene_rows:
            similar = difflib.get_close_matches(scene, self._scene_rows, 1)
            hint = f" Did you mean {similar[0]!r}?" if similar else ""
            raise WavdexError(f"The store has no scene called {scene!r}.{hint}")
        return self._scene_rows[scene]

    @cached_property
    def _scene_rows(self) -> dict[str, int]:
        return {scene: row for row, scene in enumerate(self.scene_ids.tolist())}

    def rows_of_scene(self, scene: int) -> Array:
        return np.arange(*self.numbering.first_rows[scene : scene + 2])

    @cached_property
    def scene_labels(self) -> Array:
        return np.array(self.table.column("label"), np.dtypes.StringDType())

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Each scene's label, and its cell in each other column of the manifests."""
        scenes = self.scenes
        names = dict.fromkeys(name for scene in scenes for name in scene.properties)
        others = {name: [scene.properties.get(name, "") for scene in scenes] for name in names}
        return {"label": self.scene_labels.tolist(), **others}

    def drawn(self, count: int) -> Array:
        """The rows of up to so many tiles, at random but always the same."""
        return np.random.default_rng(0).choice(self.count, min(count, self.count), replace=False)

    def tiles(self, rows: Selection = None) -> Array:
        """For each: its scene's row, then its x, y, width and height in that scene's right file."""
        rows = self._rows(rows)
        return np.column_stack([self.numbering.scenes(rows), self._read([BOX], rows)[BOX]]).astype(np.int32)

    def places(self, rows: Selection = None) -> Array:
        """For each tile: the longitude and latitude of its centre and four corners, or NaN."""
        return self._read([PLACES], rows)[PLACES]

    def signatures(self, term: Term, rows: Selection = None) -> Array:
        """NaN for a tile that lacks the term, as a single image lacks a stereo one."""
        return self._read([term.name], rows)[term.name]

    def signatures_at(self, method: Method, rows: Selection) -> dict[str, Array]:
        """By term name and in float32, for a method that `require` gave."""
        found = self._read([term.name for term in self.terms_of(method)], rows)
        return {name: values.astype(np.float32, copy=False) for name, values in found.items()}

    def _read(self, columns: list[str], rows: Selection) -> dict[str, Array]:
        rows = self._rows(rows)
        parts, found = list(self.numbering.in_segments(rows)), {}
        for name in columns:
            read = [
                (at, self.segments[n].read(name, own)) for n, at, own in parts if self.segments[n].has(name)
            ]
            like = read[0][1] if read else self._empty(name)
            found[name] = np.empty((len(rows), *like.shape[1:]), like.dtype)
            if len(read) < len(parts):
                found[name][:] = np.nan
            for at, values in read:
                found[name][at] = values
        return found

    def _empty(self, column: str) -> Array:
        """No rows of it, but their shape and type."""
        holders = (segment for segment in self.segments if segment.has(column))
        return next((each.read(column, np.empty(0, int)) for each in holders), np.empty((0, 4)))

    def _rows(self, rows: Selection) -> Array:
        return np.arange(self.count) if rows is None else np.asarray(rows, int)

    def as_stored(self, term: Term, signatures: Array | None) -> Array:
        """A query's signature, through the term's learned metric if it has one; NaN for none."""
        if signatures is None:
            return np.full((1, *self._empty(term.name).shape[1:]), np.nan, np.float32)
        return self.metric(term).embed(signatures).astype(np.float32) if term.learn else signatures

    def metric(self, term: Term) -> Metric:
        return self.learned.metric(term.name)

    def has(self, term: Term) -> bool:
        return self.terms.get(term.name) == term.revision

    def terms_of(self, method: Method) -> list[Term]:
        """Those of a method that `require` gave, and their likes in metres if any tile has them."""
        return [term for term in method.terms_and_heights if term in method.terms or self.has(term)]

    def _as_fitted(self, method: Method) -> Method:
        return format1.as_first_defined(method) if self.contents.outdated else method

    def holds(self, method: Method) -> bool:
        return all(map(self.has, self._as_fitted(method).terms[: 1 if method.blocks else None]))

    def require(self, method: Method) -> Method:
        """The method as it was fitted, less the blocks that have no weight or that no tile has."""
        if not self.count:
            raise WavdexError("The store holds no tiles. `wavdex info` says which scenes failed, and why.")
        if not self.holds(method):
            raise WavdexError(
                f"The store has no signatures for {method.name}. Add them with "
                f"`wavdex index SOURCE STORE --method {method.name}`."
            )
        if not (usable := self._as_fitted(method).within(self.terms)):
            raise WavdexError(f"No tile has what {method.name} gives weight to. Relief needs stereo pairs.")
        return usable

    def comparable(self, method: Method, rows: Selection = None) -> Array:
        """Those of the tiles that a method can compare, which `require` gave."""
        names = [term.name for term in method.terms]
        found = [some[method.can_compare(self._read(names, some))] for some in in_parts(self._rows(rows))]
        if rows is None and not any(map(len, found)):
            raise WavdexError(f"No tile has all the signatures of {method.name}; `wavdex info` says why.")
        return np.concatenate([np.empty(0, int), *found])


def in_parts(rows: Array, size: int = ROWS_AT_ONCE) -> Iterator[Array]:
    """Few enough at a time that their signatures fit in memory."""
    return (rows[start : start + size] for start in range(0, len(rows), size))
