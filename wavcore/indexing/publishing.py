"""From finished batches to the next snapshot. It shares with the last one every part that still holds."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from wavcore.errors import DamageError
from wavcore.indexing import learning, segmenting
from wavcore.indexing.holdings import Holdings
from wavcore.indexing.learning import Clustering, Lesson
from wavcore.indexing.merging import to_merge
from wavcore.indexing.pieces import Axis, Piece, shares, size_of
from wavcore.indexing.planning import divide
from wavcore.indexing.segmenting import Built, Segmenting
from wavcore.indexing.shrinking import Shrinking, plan_shrinkings
from wavcore.indexing.upkeep import Inspection, parts_of
from wavcore.methods import Method, sketches, terms_of
from wavcore.metrics.learning import Metric
from wavcore.sources.scenes import LABELLINGS, Scene
from wavcore.store import format1, locks
from wavcore.store.learned import Learned, Trained, write_learned
from wavcore.store.records import Contents, ListedSegment, TablePart
from wavcore.store.root import BATCHES, FOLDERS, METRICS, SCENES, SEGMENTS
from wavcore.store.snapshots import Snapshot
from wavcore.store.tables import Entry, write_part

_LEAST_LIVE = 0.8  # of a segment's tiles, or it is written again without the retired ones
_PART_SCENES = 4096
_LASTING = ("first_tile", "placed", "geometry", "indexed", "fingerprint")  # while a scene is unchanged


class Publication:
    """Its steps each take the results of the work that the one before planned. Only `commit` is seen.

    A scene is searchable when all its blocks are stored. Its tiles keep their ids while it is unchanged.
    """

    def __init__(
        self,
        last: Inspection,
        scenes: list[Scene],
        methods: list[Method],
        outdated: bool,
        relearn: bool = False,
    ) -> None:
        """`outdated` says that the methods are defined as in format 1."""
        self._store, self._last, self._methods = last.store, last, methods
        before = last.store.record.contents
        self._next = Contents(
            methods=[method.name for method in methods],
            terms={},
            outdated=outdated,
            labelling=last.store.record.labelling,
            white_levels=white_levels(scenes),
            metric=before.metric if before else "",
            next_id=before.next_id if before else sum(entry.tiles for entry in last.entries.values()),
        )
        redefined = not before or (before.methods, before.outdated) != (self._next.methods, outdated)
        holdings = Holdings(last.catalogue, last.store.settings, methods)
        ids = {scene.id for scene in scenes}
        self._gone = {e.scene.key: e for id, e in last.entries.items() if e.tiles and id not in ids}
        self.new: set[str] = set()
        """The ids of the scenes that become searchable, or do so in a new version."""
        self.entries = [self._numbered(holdings.entry(scene, afresh=redefined)) for scene in scenes]
        self._live = sorted(
            (entry for entry in self.entries if entry.tiles), key=lambda each: each.first_tile
        )
        in_use = {name for entry in self._live for name in entry.terms}
        self._terms = [term for term in terms_of(methods) if term.name in in_use]
        self._next.partial = [method.name for method in methods if _misses_any(method, self._live)]
        self._metrics: dict[str, Metric] = {}
        self._axis = Axis(self._live, [entry.first_tile for entry in self._live])
        self._relearn = relearn or redefined or self._needs_learning()

    def _numbered(self, entry: Entry) -> Entry:
        entry.label = LABELLINGS[self._next.labelling](entry.scene)
        known = self._last.entries.get(entry.scene.id)
        if known and (known.scene.key, known.tiles) == (entry.scene.key, entry.tiles):
            return replace(entry, **{name: getattr(known, name) for name in _LASTING})
        renamed = None if known else self._gone.get(entry.scene.key)
        entry.indexed = renamed.indexed if renamed else None
        if entry.tiles and not renamed:
            self.new.add(entry.scene.id)
        self._next.next_id += entry.tiles
        return replace(entry, first_tile=self._next.next_id - entry.tiles if entry.tiles else 0)

    def _is_reworked(self, entry: Entry) -> bool:
        return not self._last.catalogue.added.isdisjoint(entry.batches)

    def _needs_learning(self) -> bool:
        if self._next.metric in self._last.damaged:
            return True
        if sum(entry.tiles for entry in self._live) <= learning.SMALL:
            before = {entry.ids for entry in self._last.entries.values() if entry.tiles}
            return before != {entry.ids for entry in self._live} or any(map(self._is_reworked, self._live))
        return learning.is_outgrown(self._learned.record, self._live)

    @property
    def _learned(self) -> Learned:
        return Learned(self._store.path / METRICS / self._next.metric)

    def lessons(self, workers: int) -> list[Lesson]:
        if not self._relearn:
            return []
        self._store.save()  # a folder that holds parts but no root would not open
        earlier = {}
        with suppress(DamageError):
            if self._store.snapshot:
                last = Snapshot(self._store)
                earlier = {
                    term.name: last.metric(term) for term in self._terms if term.learn and last.has(term)
                }
        return learning.plan_lessons(self._store.batches, self._terms, self._live, earlier, workers)

    def clusterings(self, metrics: Mapping[str, Metric]) -> list[Clustering]:
        self._metrics = dict(metrics)
        if not self._relearn or not self._is_large:
            return []
        terms = [term for term in self._terms if not term.learn or term.name in metrics]
        return learning.plan_clusterings(self._store.batches, self._methods, terms, metrics, self._live)

    @property
    def _is_large(self) -> bool:
        return sum(entry.tiles for entry in self._live) > sketches.LARGE

    def segmentings(self, indexes: Mapping[str, Trained]) -> list[Segmenting]:
        store, contents = self._store, self._next
        if self._relearn:
            names, trained = [term.name for term in self._terms], indexes if self._is_large else None
            prefix = store.draft_prefix(METRICS)
            contents.metric = write_learned(prefix, names, self._metrics, trained, contents.next_id).path.name
        learned = self._learned
        terms = [term for term in self._terms if not term.learn or term.name in learned.record.radii]
        contents.terms = {term.name: term.revision for term in terms}
        contents.segments, pieces = self._kept_segments()
        return [
            Segmenting(
                store.draft_prefix(SEGMENTS),
                store.batches,
                learned.path,
                store.settings,
                self._methods,
                terms,
                share,
            )
            for share in shares(sorted(pieces, key=lambda piece: piece.ids.start), segmenting.SEGMENT_TILES)
        ]

    def _kept_segments(self) -> tuple[list[ListedSegment], list[Piece]]:
        """And the tiles that are in none of them."""
        before = self._store.record.contents
        if self._relearn or not before:
            return [], self._axis.pieces([(0, self._next.next_id)])
        loose, kept = self._axis.pieces([(before.next_id, self._next.next_id)]), {}
        for segment in before.segments:
            pieces = self._axis.pieces(segment.ids)
            is_sparse = size_of(pieces) < _LEAST_LIVE * sum(stop - start for start, stop in segment.ids)
            if (
                is_sparse
                or segment.name in self._last.damaged
                or any(self._is_reworked(p.entry) for p in pieces)
            ):
                loose += pieces
            else:
                kept[segment.name] = pieces
        sizes = {name: size_of(pieces) for name, pieces in kept.items()}
        for name in to_merge(sizes, size_of(loose), segmenting.SEGMENT_TILES):
            loose += kept.pop(name)
        return [segment for segment in before.segments if segment.name in kept], loose

    def shrinkings(self, built: list[Built]) -> list[Shrinking]:
        self._next.segments += [each.segment for each in built]
        segmenting.add_coverage(self.entries, built)
        catalogue, in_use = self._last.catalogue, {entry.scene.key: entry.batches for entry in self.entries}
        left = (
            entry for entry in self._last.entries.values() if in_use.get(entry.scene.key) != entry.batches
        )
        suspects = catalogue.added.union(*(entry.batches for entry in left))
        return plan_shrinkings(self._store.draft_prefix(BATCHES), suspects, self.entries, catalogue)

    def commit(self, shrunk: Mapping[str, str]) -> None:
        """Make it the current snapshot, unless nothing has changed, and free what nothing needs."""
        store, contents, before = self._store, self._next, self._store.record.contents
        # As late as can be, so that `--since` the last query finds what a run was still working on then.
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        for entry in self.entries:
            entry.batches = [shrunk.get(name, name) for name in entry.batches]
            entry.indexed = now if entry.scene.id in self.new else entry.indexed
        contents.scenes = self._table_parts()
        needed = parts_of(contents, self.entries)
        unneeded = {f"{folder}/{name}" for folder in FOLDERS for name in store.drafts(folder)} - needed
        if before and contents == before.model_copy(update={"spent": []}):
            store.delete(unneeded)
        else:
            contents.spent = sorted((self._last.parts | unneeded) - needed)
            if store.snapshot and not before:
                for batch in {name for entry in self.entries for name in entry.batches} - self._last.damaged:
                    format1.name_dimensions(store.batches / batch)
            store.commit(contents)
        store.unmark(self._last.marked - {part.partition("/")[2] for part in needed})
        if not locks.may_have_readers(store.path):
            store.reclaim()

    def _table_parts(self) -> list[TablePart]:
        """Those with no changed entry are kept."""
        before, loose = self._store.record.contents, {entry.scene.id: entry for entry in self.entries}
        kept = {
            part.name: ids
            for part, ids in zip(before.scenes if before else [], self._last.ids_by_part, strict=False)
            if part.name not in self._last.damaged
            and all(loose.get(id) == self._last.entries[id] for id in ids)
        }
        sizes = {name: len(ids) for name, ids in kept.items()}
        for name in to_merge(sizes, len(loose) - sum(sizes.values()), _PART_SCENES):
            del kept[name]
        for id in (id for ids in kept.values() for id in ids):
            del loose[id]
        written = divide(list(loose.values()), [1] * len(loose), _PART_SCENES, 1)
        return [
            *(part for part in (before.scenes if before else []) if part.name in kept),
            *(write_part(self._store.draft_prefix(SCENES), entries) for entries in written),
        ]


def white_levels(scenes: Collection[Scene]) -> dict[str, list[float]]:
    """Those in use for each data type, commonest first."""
    uses = Counter(use for scene in scenes for use in zip(scene.dtypes, scene.white_levels, strict=True))
    levels = defaultdict(list)
    for dtype, level in sorted(uses, key=lambda use: (-uses[use], use)):
        levels[dtype].append(level)
    return dict(levels)


def _misses_any(method: Method, entries: list[Entry]) -> bool:
    """A scene lacks a method that came later, if the store kept too little of it and its files are gone."""
    names = {term.name for term in method.terms if not term.is_relief}
    return method.blocks and any(names.isdisjoint(entry.terms) for entry in entries)
