"""One run of indexing, as the steps that a flow calls in order."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from wavcore.describe.products import PLACES
from wavcore.describe.recipe import Recipe
from wavcore.errors import DamageError, SourceMissing, StoreError, WavdexError, look_up
from wavcore.indexing import upgrade
from wavcore.indexing.batch import Batch, Job, Receipt
from wavcore.indexing.holdings import Holdings, scene_size
from wavcore.indexing.inventory import Inventory
from wavcore.indexing.options import IndexOptions
from wavcore.indexing.planning import divide, plan_batches
from wavcore.indexing.publishing import Publication
from wavcore.indexing.report import IndexReport, report_of
from wavcore.indexing.survey import Survey, too_small
from wavcore.indexing.upkeep import Inspection
from wavcore.methods import (
    DEFAULT,
    DEFAULT_FOR_IMAGES,
    DEFAULT_FOR_PAIRS,
    FUSED,
    OUR_OWN,
    Method,
    method_named,
    terms_of,
)
from wavcore.rasters.resolution import common_resolution
from wavcore.rasters.terrain import checked_dem
from wavcore.settings import Settings
from wavcore.sources.listing import list_scenes, locate
from wavcore.sources.scenes import LABELLINGS, Scene
from wavcore.store import format1
from wavcore.store.records import read_record
from wavcore.store.root import BATCHES, Store
from wavcore.store.snapshots import Snapshot

_SURVEY_BYTES, _LEAST_SURVEY_BYTES = 8 << 30, 4 << 20  # for a task, and what opening any scene is worth
_NO_DATA = "It holds too little data: every tile is mostly no-data."


class Indexing:
    """Making one only reads, and raises any error in what was asked. The steps need the store's lock."""

    def __init__(self, source: str | Path, store: Store, options: IndexOptions) -> None:
        self._store, self._options, self._last = store, options, Inspection(store)
        self._known, record = self._last.scenes, store.record
        self._settle_settings(options)
        record.labelling = (options.labels or record.labelling).lower()
        look_up("labelling", record.labelling, LABELLINGS)

        asked = [method_named(name) for name in options.methods]
        for method in asked:
            method.require_side(store.settings.tile, store.settings.levels, "tiles")
        self._published, self._was_outdated = published_methods(store)
        adding = bool(store.snapshot) and any(method.name not in self._published for method in asked)
        self._methods: list[Method] = []
        self._inventory = self._take_inventory(source, options, may_be_offline=adding or self._was_outdated)
        self._blocking_upgrade = self._out_of_reach(self._published) if self._was_outdated else []
        new, self._blocking_default = self._new_methods(asked), list[str]()
        if not asked and self._known and DEFAULT.name not in record.methods:
            self._blocking_default = self._blocking_upgrade or self._out_of_reach([DEFAULT.name])
            new += [DEFAULT.name] * (not self._blocking_default)
        record.methods = list(dict.fromkeys([*record.methods, *new]))
        self._methods = [method_named(name) for name in record.methods]
        for term in terms_of(self._methods):
            term.get_ready()
        if self._blocking_upgrade:
            self._methods = list(map(format1.as_first_defined, self._methods))
        self._worked_on: set[str] = set()

    def _out_of_reach(self, methods: list[str]) -> list[str]:
        return upgrade.out_of_reach(self.scenes, self._holdings(list(map(method_named, methods))))

    def _settle_settings(self, options: IndexOptions) -> None:
        given = {f.name: value for f in fields(Settings) if (value := getattr(options, f.name)) is not None}
        if options.dem:
            given["dem"] = checked_dem(options.dem)
        if self._last.catalogue:
            self.settings.confirm(**given)
        elif (settings := self.settings.changed(**given)) != self.settings:
            # Nothing is stored yet, so a run that failed for its settings can be repeated with others.
            self._store.record.settings, self._known = settings, []

    def _take_inventory(self, source: str | Path, options: IndexOptions, may_be_offline: bool) -> Inventory:
        """Work that the store alone may suffice for can be done with the source offline."""
        location = str(locate(source))
        try:
            listed = list_scenes(source, options.single, {scene.paths[0] for scene in self._known})
        except SourceMissing:
            remembered = [scene for scene in self._known if scene.source == location]
            if not (may_be_offline and remembered):
                raise
            listed = [scene.as_listed() for scene in remembered]
        return Inventory(location, listed, self._known, self._is_whole, options.retry_failed)

    def _new_methods(self, asked: list[Method]) -> list[str]:
        """Those asked for, and what joins a network to ours; or else the defaults for new kinds of scene."""
        kinds = {scene.is_pair for scene in self.scenes}
        if True not in kinds and (stereo := [method.name for method in asked if method.needs_pair]):
            raise WavdexError(f"{stereo[0]} needs stereo pairs, but the source has only single images.")
        if asked or (self._store.record.methods and not self._known):
            fused = [FUSED[method.name] for method in asked if method.name in FUSED]
            return [method.name for method in (*asked, *[DEFAULT] * bool(fused), *fused)]
        new_kinds = kinds - {scene.is_pair for scene in self._known}
        published = [each for each in (DEFAULT_FOR_PAIRS, DEFAULT_FOR_IMAGES) if each.needs_pair in new_kinds]
        return [each.name for each in (*(() if self._store.record.methods else OUR_OWN), *published)]

    @property
    def settings(self) -> Settings:
        return self._store.settings

    @property
    def scenes(self) -> list[Scene]:
        return self._inventory.scenes

    @property
    def files(self) -> list[str]:
        """One of each scene that this source has now."""
        return self._inventory.files

    @property
    def has_pairs(self) -> bool:
        return any(scene.is_pair for scene in self.scenes)

    @property
    def has_work(self) -> bool:
        """Whether a cluster is worth starting."""
        is_redefined = self._published != self._store.record.methods or not self._store.record.contents
        if self._inventory.unsurveyed or self._options.relearn or is_redefined:
            return True
        return self._last.has_damaged_snapshot or any(self._missing())

    def surveys(self, workers: int) -> list[Survey]:
        scenes, replaced = self._inventory.unsurveyed, self._inventory.replaced
        sizes = [_LEAST_SURVEY_BYTES + sum(stamp[0] for stamp in scene.stamps if stamp) for scene in scenes]
        return [
            Survey(share, {s.id: replaced[s.id] for s in share if s.id in replaced}, self.settings)
            for share in divide(scenes, sizes, _SURVEY_BYTES, workers)
        ]

    def settle(self, surveys: Iterable[Survey]) -> list[tuple[Recipe, Job]]:
        """Take in the surveys and fix the archive's resolution; returns the missing work."""
        done = list(surveys)
        replaced = {name: scene for survey in done for name, scene in survey.stored.items()}
        self._inventory.settle(
            (scene for survey in done for scene in survey.scenes), replaced, self._options.prune
        )
        if self.settings.resolution is None:
            large = (scene for scene in self.scenes if min(scene.width, scene.height) >= self.settings.tile)
            common = common_resolution(scene.resolution for scene in large if scene.resolution)
            self._store.record.settings = replace(self.settings, resolution=common)
        tile = self.settings.tile
        for scene in (s for s in self.scenes if s.is_sound and min(s.width, s.height) < tile):
            if min(scene_size(scene, self.settings)) < tile:
                scene.failure, scene.tried = too_small(scene, self.settings), scene.attempt
                scene.width = scene.height = 0  # as for any scene whose survey failed
        # A stored version is kept up to date, as far as the store suffices, in case its replacement fails.
        keys = {scene.key for scene in self.scenes}
        spare = [replace(s, outdated=True) for s in self._inventory.replaced.values() if s.key not in keys]
        return [*self._missing(), *self._missing(spare)]

    def plan(self, surveys: Iterable[Survey], workers: int) -> list[Batch]:
        work = self.settle(surveys)
        if work:
            self._store.save()
            self._last.drop_unfinished()  # now, in case they are what filled the disk
        if self.settings.dem and any(PLACES in recipe.keep for recipe, _ in work):
            checked_dem(self.settings.dem)
        self._worked_on = {job.scene.key for _, job in work}
        return plan_batches(work, self._store.draft_prefix(BATCHES), self.settings, workers)

    def conclude(self, receipt: Receipt) -> Publication:
        """Take in what befell the scenes, and check that no work is missing."""
        if self._worked_on:
            self._last.catalogue.add(self._store.drafts(BATCHES))
        self._record_outcomes(receipt)
        scenes, outdated = self.scenes, bool(self._blocking_upgrade)
        self._require_complete([s for s in scenes if s.key in self._worked_on and not s.failure])
        if self._was_outdated and not outdated:
            self._require_upgraded(scenes)
        return Publication(self._last, scenes, self._methods, outdated, self._options.relearn)

    def report(self, published: Publication, seconds: dict[str, float]) -> IndexReport:
        return report_of(
            self._store,
            self._inventory,
            published,
            self._worked_on,
            self._blocking_upgrade,
            self._blocking_default,
            seconds,
        )

    def _record_outcomes(self, receipt: Receipt) -> None:
        holdings = self._holdings()
        for scene in (scene for scene in self.scenes if not scene.failure):
            scene.notes = sorted({*scene.notes, *receipt.notes.get(scene.key, ())})
            if scene.key in receipt.failures:
                scene.failure = receipt.failures[scene.key]
                scene.tried = "" if scene.key in receipt.passing else scene.attempt
            elif (entry := holdings.entry(scene)).products and not entry.tiles:
                scene.failure, scene.tried = _NO_DATA, scene.attempt
        self._inventory.conclude()

    def _require_complete(self, scenes: list[Scene]) -> None:
        if missing := next(self._missing(scenes), None):
            raise StoreError(
                f"The results for {missing[1].scene.id!r} did not reach {self._store.path}. "
                "Does every worker see the store at that path?"
            )

    def _require_upgraded(self, scenes: list[Scene]) -> None:
        """A stored scene that failed on the way would drop out of every search."""
        searchable = {id for id, entry in self._last.entries.items() if entry.tiles}
        failed = [
            replace(scene, outdated=True) for scene in scenes if scene.failure and scene.id in searchable
        ]
        published = [method for method in self._methods if method.name in self._published]
        own = [method for method in published if method.blocks] or published[:1]
        if missing := next(self._holdings(own).missing(failed), None):
            scene = missing[1].scene
            raise StoreError(
                f"The store stays as it was, since {scene.id!r} could not be brought up to date. "
                f"{scene.failure} Mend that, or take it out with `wavdex remove`."
            )

    def _missing(self, scenes: list[Scene] | None = None) -> Iterator[tuple[Recipe, Job]]:
        """By default, of the whole archive."""
        work = self._holdings().missing(self.scenes if scenes is None else scenes)
        return ((recipe, job) for recipe, job in work if not (job.scene.outdated and recipe.views_read))

    def _holdings(self, methods: list[Method] | None = None) -> Holdings:
        return Holdings(self._last.catalogue, self.settings, methods or self._methods)

    def _is_whole(self, scene: Scene) -> bool:
        return bool(self._holdings().entry(scene).tiles)


def removal(store: Store, ids: Iterable[str]) -> Publication:
    """Of these scenes, from a locked store. An unknown id removes nothing."""
    snapshot = Snapshot(store)
    gone, last = {snapshot.scene_row(each) for each in ids}, Inspection(store)
    scenes = [scene for row, scene in enumerate(last.scenes) if row not in gone]
    return Publication(last, scenes, snapshot.methods, snapshot.contents.outdated)


def published_methods(store: Store) -> tuple[list[str], bool]:
    """Their names, and whether they are defined as in format 1."""
    if contents := store.record.contents:
        return contents.methods, contents.outdated
    with suppress(DamageError):  # or there is no snapshot
        return read_record(format1.SnapshotRecord, store.snapshot_folder).methods, True
    return [], False
