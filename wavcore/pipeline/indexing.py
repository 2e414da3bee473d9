"""One run of indexing, as the steps that a flow calls in order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np

from wavcore.errors import SourceMissing, StoreError, WavdexError, look_up
from wavcore.methods import DEFAULT_FOR_IMAGES, DEFAULT_FOR_PAIRS, OUR_OWN, Method, method_named
from wavcore.pipeline import upgrade
from wavcore.pipeline.batch import Batch, Job, Receipt
from wavcore.pipeline.index_report import IndexReport, report_of
from wavcore.pipeline.inventory import Inventory
from wavcore.pipeline.planning import divide, is_whole, missing_work, plan_batches, scene_blocks
from wavcore.pipeline.publishing import LABELLINGS, publish
from wavcore.pipeline.recipe import Recipe
from wavcore.pipeline.survey import Survey
from wavcore.pipeline.upkeep import reclaim, require_known_methods, sound_snapshot, without_damage
from wavcore.rasters.resolution import common_resolution
from wavcore.rasters.scenes import Scene
from wavcore.rasters.sources import list_scenes, locate
from wavcore.rasters.terrain import checked_dem
from wavcore.settings import Settings
from wavcore.store import format1
from wavcore.store.batches import (
    PLACES,
    find_damaged,
    read_catalogue,
    remove_unfinished,
)
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot, known_scenes

_SURVEY_BYTES, _LEAST_SURVEY_BYTES = 8 << 30, 4 << 20  # for a task, and what opening any scene is worth
_NO_DATA = "It holds too little data: every tile is mostly no-data."


@dataclass
class IndexOptions:
    """Whatever is left out is taken from the store, or else from the defaults of `Settings`."""

    methods: list[str] = field(default_factory=list)
    """Added to those the store has."""
    labels: str | None = None
    single: bool = False
    retry_failed: bool = False
    prune: bool = False
    """Remove the stored scenes that the source no longer lists."""
    tile: int | None = None
    stride: int | None = None
    wavelet: str | None = None
    levels: int | None = None
    disparity: str | None = None
    white_level: float | None = None
    resolution: float | None = None
    dem: str | Path | None = None
    bands: str | list[int] | None = None
    quantizer: str | None = None
    rate: float | None = None
    signatures_only: bool | None = None


class Indexing:
    """Making one only reads, and raises any error in what was asked. The steps need the store's lock."""

    def __init__(self, source: str | Path, store: Store, options: IndexOptions) -> None:
        require_known_methods(store)
        self._store, self._prune = store, options.prune
        self._damaged = find_damaged(store.batches)
        self._catalogue = read_catalogue(store.batches, self._damaged)
        self._published = sound_snapshot(store)
        self._known = known_scenes(store) if store.snapshot else []
        self._settle_settings(options)
        store.labelling = (options.labels or store.labelling).lower()
        look_up("labelling", store.labelling, LABELLINGS)

        asked = [method_named(name) for name in options.methods]
        for method in asked:
            method.require_side(store.settings.tile, store.settings.levels, "tiles")
        published = [method.name for method in self._published.methods] if self._published else []
        outdated = bool(self._published and self._published.is_outdated)
        adding = bool(store.snapshot) and any(method.name not in published for method in asked)
        self._inventory = self._take_inventory(source, options, may_be_offline=adding or outdated)
        store.methods = list(dict.fromkeys([*store.methods, *self._new_methods(asked)]))
        self._methods = [method_named(name) for name in store.methods]
        self._blocking_upgrade: list[str] = []
        if outdated:
            former = [method_named(name) for name in published]
            self._blocking_upgrade = upgrade.out_of_reach(self.scenes, former, store, self._catalogue)
        if self._blocking_upgrade:
            self._methods = list(map(format1.as_first_defined, self._methods))
        self._worked_on: set[str] = set()

    def _settle_settings(self, options: IndexOptions) -> None:
        given = {f.name: value for f in fields(Settings) if (value := getattr(options, f.name)) is not None}
        if options.dem:
            given["dem"] = checked_dem(options.dem)
        if self._catalogue:
            self._store.settings.confirm(**given)
        elif (settings := self._store.settings.changed(**given)) != self._store.settings:
            # Nothing is stored yet, so a run that failed for its settings can be repeated with others.
            self._store.settings, self._known = settings, []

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
        """Those asked for, or else the default for a kind of scene that the store has not had."""
        kinds = {scene.is_pair for scene in self.scenes}
        if True not in kinds and (stereo := [method.name for method in asked if method.needs_pair]):
            raise WavdexError(f"{stereo[0]} needs stereo pairs, but the source has only single images.")
        if asked or (self._store.methods and not self._known):
            return [method.name for method in asked]
        new_kinds = kinds - {scene.is_pair for scene in self._known}
        published = [each for each in (DEFAULT_FOR_PAIRS, DEFAULT_FOR_IMAGES) if each.needs_pair in new_kinds]
        return [each.name for each in (*(() if self._store.methods else OUR_OWN), *published)]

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
        """Whether any pixels or coefficients have to be read."""
        return bool(self._inventory.unsurveyed) or any(self._missing())

    def surveys(self, workers: int) -> list[Survey]:
        scenes, replaced = self._inventory.unsurveyed, self._inventory.replaced
        sizes = [_LEAST_SURVEY_BYTES + sum(stamp[0] for stamp in scene.stamps if stamp) for scene in scenes]
        return [
            Survey(share, {s.id: replaced[s.id] for s in share if s.id in replaced}, self._store.settings)
            for share in divide(scenes, sizes, _SURVEY_BYTES, workers)
        ]

    def settle(self, surveys: Iterable[Survey]) -> list[tuple[Recipe, Job]]:
        """Take in the surveys and fix the archive's resolution; returns the missing work."""
        done = list(surveys)
        replaced = {name: scene for survey in done for name, scene in survey.stored.items()}
        self._inventory.settle((scene for survey in done for scene in survey.scenes), replaced, self._prune)
        if self._store.settings.resolution is None:
            common = common_resolution(scene.resolution for scene in self.scenes if scene.resolution)
            self._store.settings = replace(self._store.settings, resolution=common)
        # A stored version is kept up to date, as far as the store suffices, in case its replacement fails.
        keys = {scene.key for scene in self.scenes}
        spare = [replace(s, outdated=True) for s in self._inventory.replaced.values() if s.key not in keys]
        return [*self._missing(), *self._missing(spare)]

    def plan(self, surveys: Iterable[Survey], workers: int) -> list[Batch]:
        work = self.settle(surveys)
        if work:
            self._store.save()
            remove_unfinished(self._store.batches)  # now, in case they are what filled the disk
        if self._store.settings.dem and any(PLACES in recipe.keep for recipe, _ in work):
            checked_dem(self._store.settings.dem)
        self._worked_on = {job.scene.key for _, job in work}
        return plan_batches(work, self._store, workers)

    def publish(self, receipts: Iterable[Receipt]) -> IndexReport:
        """Check that no work is missing, make the result searchable, and reclaim what nothing uses."""
        total = Receipt.sum(receipts)
        if self._worked_on:
            self._catalogue = read_catalogue(self._store.batches, self._damaged)
        self._record_outcomes(total)
        scenes = self.scenes
        if self._worked_on:
            self._require_complete([scene for scene in scenes if not scene.failure])
        if self._published and self._published.is_outdated and not self._blocking_upgrade:
            self._require_upgraded(scenes, self._published)
        last = self._published and (self._known, self._published.methods, self._published.labelling)
        if self._worked_on or last != (scenes, self._methods, self._store.labelling):
            self._store.save()
            publish(self._store, scenes, self._methods, self._catalogue, self._published)
        reclaim(self._store, self._catalogue, {scene.key for scene in scenes})
        return report_of(self._store, self._inventory, self._worked_on, self._blocking_upgrade, total.seconds)

    def _record_outcomes(self, receipt: Receipt) -> None:
        for scene in (scene for scene in self.scenes if not scene.failure):
            scene.notes = sorted({*scene.notes, *receipt.notes.get(scene.key, ())})
            blocks = scene_blocks(scene, self._store)
            if scene.key in receipt.failures:
                scene.failure = receipt.failures[scene.key]
                scene.tried = "" if scene.key in receipt.passing else scene.attempt
            elif all(block in self._catalogue for block in blocks) and not self._is_whole(scene):
                scene.failure, scene.tried = _NO_DATA, scene.attempt
        self._inventory.conclude()

    def _require_complete(self, scenes: list[Scene]) -> None:
        if missing := next(self._missing(scenes), None):
            raise StoreError(
                f"The results for {missing[1].scene.id!r} did not reach {self._store.path}. "
                "Does every worker see the store at that path?"
            )

    def _require_upgraded(self, scenes: list[Scene], before: Snapshot) -> None:
        """A stored scene that failed on the way would drop out of every search."""
        searchable = set(before.scene_ids[np.unique(before.tiles[:, 0])].tolist())
        failed = [
            replace(scene, outdated=True) for scene in scenes if scene.failure and scene.id in searchable
        ]
        own = [method for method in self._methods if method.blocks] or self._methods[:1]
        if missing := next(missing_work(failed, own, self._store, self._catalogue), None):
            scene = missing[1].scene
            raise StoreError(
                f"The store stays as it was, since {scene.id!r} could not be brought up to date. "
                f"{scene.failure} Mend that, or take it out with `wavdex remove`."
            )

    def _missing(self, scenes: list[Scene] | None = None) -> Iterator[tuple[Recipe, Job]]:
        """By default, of the whole archive."""
        scenes = self.scenes if scenes is None else scenes
        sound = without_damage(self._catalogue, self._damaged, scenes)
        work = missing_work(scenes, self._methods, self._store, sound)
        return ((recipe, job) for recipe, job in work if not (job.scene.outdated and recipe.views_read))

    def _is_whole(self, scene: Scene) -> bool:
        return is_whole(scene, self._store, self._catalogue)
