"""One run of indexing, as the steps that a flow calls in order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from wavcore.errors import SourceMissing, StoreError, WavdexError, look_up
from wavcore.methods import DEFAULT_FOR_IMAGES, DEFAULT_FOR_PAIRS, OUR_OWN, Method, is_known, method_named
from wavcore.pipeline.batch import Batch, Job, Receipt
from wavcore.pipeline.inventory import take_inventory
from wavcore.pipeline.planning import divide, missing_work, plan_batches, scene_size
from wavcore.pipeline.publishing import LABELLINGS, publish
from wavcore.pipeline.recipe import Recipe
from wavcore.pipeline.survey import Survey
from wavcore.pipeline.upkeep import reclaim, sound_snapshot, without_damage
from wavcore.rasters.georeference import checked_dem
from wavcore.rasters.resolution import common_resolution, differs
from wavcore.rasters.scenes import Scene
from wavcore.rasters.sources import list_scenes, locate
from wavcore.settings import Settings
from wavcore.store.batches import (
    find_damaged,
    read_catalogue,
    remove_unfinished,
)
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot, known_scenes

_SURVEY_SCENES = 2000


@dataclass
class IndexOptions:
    """Whatever is left out is taken from the store, or else from the defaults of `Settings`."""

    methods: list[str] = field(default_factory=list)
    """Added to those the store has."""
    labels: str | None = None
    single: bool = False
    retry_failed: bool = False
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


@dataclass
class IndexReport:
    scenes: int
    pairs: int
    items: int
    """What the store now holds: scenes, the pairs among them, and tiles."""
    white_levels: dict[str, float]
    """Those chosen from the data, by data type."""
    resolution: float | None
    resampled: list[str]
    off_scale: list[str]
    """The archive's resolution, the scenes brought to it, and those that could not be."""
    methods: list[str]
    indexed: int
    """Scenes that this run worked on."""
    failed: dict[str, str]
    notes: dict[str, list[str]]
    """Both by scene, for this run only."""
    set_aside: list[str]
    unreachable: list[str]
    removed: list[str]
    seconds: dict[str, float]
    """Spent in each stage, summed over workers."""


class Indexing:
    """Making one only reads, and raises any error in what was asked. The steps need the store's lock."""

    def __init__(self, source: str | Path, store: Store, options: IndexOptions) -> None:
        if unknown := [name for name in store.methods if not is_known(name)]:
            raise StoreError(
                f"The store is indexed with {unknown[0]}, which this wavdex lacks. It can only be searched."
            )
        self._store = store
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
        adding = bool(store.snapshot) and any(
            each not in (self._published.methods if self._published else []) for each in asked
        )
        listed = self._list(source, options.single, adding)
        self._inventory = take_inventory(listed, self._known, options.retry_failed)
        self._scenes = self._inventory.scenes
        store.methods = list(dict.fromkeys([*store.methods, *self._new_methods(asked)]))
        self._methods = [method_named(name) for name in store.methods]
        self._worked_on: set[str] = set()

    def _settle_settings(self, options: IndexOptions) -> None:
        given = {f.name: value for f in fields(Settings) if (value := getattr(options, f.name)) is not None}
        if options.dem:
            given["dem"] = checked_dem(options.dem)
        if self._catalogue:
            self._store.settings.confirm(**given)
        elif (settings := self._store.settings.changed(**given)) != self._store.settings:
            # Nothing is stored yet, so a run that failed for its settings can be repeated with others.
            self._store.settings, self._store.white_levels, self._known = settings, {}, []

    def _list(self, source: str | Path, single: bool, adding: bool) -> list[Scene]:
        """A method can be added with the source offline, as far as the store suffices."""
        try:
            return list_scenes(source, single)
        except SourceMissing:
            location = str(locate(source))
            remembered = [scene for scene in self._known if scene.source == location]
            if not (adding and remembered):
                raise
            return [replace(scene, failure="") for scene in remembered]

    def _new_methods(self, asked: list[Method]) -> list[str]:
        """Those asked for, or else the default for a kind of scene that the store has not had."""
        kinds = {scene.is_pair for scene in self._scenes}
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
        return self._scenes

    @property
    def files(self) -> list[str]:
        """One of each scene that this source has now."""
        return self._inventory.files

    @property
    def has_pairs(self) -> bool:
        return any(scene.is_pair for scene in self._scenes)

    @property
    def has_work(self) -> bool:
        """Whether any pixels or coefficients have to be read."""
        return bool(self._unsurveyed()) or any(self._missing())

    def surveys(self, workers: int) -> list[Survey]:
        scenes = self._unsurveyed()
        shares = divide(scenes, [1] * len(scenes), _SURVEY_SCENES, workers)
        return [Survey(share, self._store.settings, self._store.white_levels) for share in shares]

    def settle(self, surveys: Iterable[Survey]) -> list[tuple[Recipe, Job]]:
        """Fix the resolution and the white level of each new data type; returns the missing work."""
        surveyed: dict[str, Scene] = {}
        levels = dict(self._store.white_levels)
        for survey in surveys:
            surveyed |= {scene.id: scene for scene in survey.scenes}
            levels |= {dtype: max(level, levels.get(dtype, 0)) for dtype, level in survey.new_levels.items()}
        self._scenes = [surveyed.get(scene.id, scene) for scene in self._scenes]
        self._store.white_levels = levels
        if self._store.settings.resolution is None:
            common = common_resolution(scene.resolution for scene in self._scenes if scene.resolution)
            self._store.settings = replace(self._store.settings, resolution=common)
        return list(self._missing())

    def plan(self, surveys: Iterable[Survey], workers: int) -> list[Batch]:
        work = self.settle(surveys)
        self._store.save()
        remove_unfinished(self._store.batches)  # now, in case they are what filled the disk
        if work and self._store.settings.dem:
            checked_dem(self._store.settings.dem)
        self._worked_on = {job.scene.key for _, job in work}
        return plan_batches(work, self._store, workers)

    def publish(self, receipts: Iterable[Receipt]) -> IndexReport:
        """Check that no work is missing, make the result searchable, and reclaim what nothing uses."""
        seconds: Counter[str] = Counter()
        failures: dict[str, str] = {}
        passing: set[str] = set()
        notes: dict[str, set[str]] = defaultdict(set)
        for receipt in receipts:
            seconds.update(receipt.seconds)
            failures |= receipt.failures
            passing |= receipt.passing
            for key, each in receipt.notes.items():
                notes[key] |= each
        for scene in self._scenes:
            if not scene.failure and scene.key in failures:
                scene.failure = failures[scene.key]
                scene.tried = [] if scene.key in passing else scene.tried
            scene.notes = sorted({*scene.notes, *notes.get(scene.key, ())})
        if self._worked_on:
            self._catalogue = read_catalogue(self._store.batches, self._damaged)
            if missing := next(self._missing(), None):
                raise StoreError(
                    f"The results for {missing[1].scene.id!r} did not reach {self._store.path}. "
                    "Does every worker see the store at that path?"
                )
        last = self._published and (self._known, self._published.methods, self._published.labelling)
        if self._worked_on or last != (self._scenes, self._methods, self._store.labelling):
            publish(self._store, self._scenes, self._methods, self._catalogue)
        reclaim(self._store, self._catalogue, {scene.key for scene in self._scenes})
        return self._report(dict(seconds))

    def _report(self, seconds: dict[str, float]) -> IndexReport:
        tiles, inventory = Snapshot(self._store).tiles, self._inventory
        held = [self._scenes[row] for row in set(tiles[:, 0].tolist())]
        set_aside = set(inventory.set_aside)
        done = [scene for scene in self._scenes if scene.key in self._worked_on and not scene.failure]
        common = self._store.settings.resolution
        unlike = {
            s.id: scene_size(s, self._store) != (s.width, s.height)
            for s in done
            if differs(s.resolution, common)
        }
        return IndexReport(
            scenes=len(held),
            pairs=sum(scene.is_pair for scene in held),
            items=len(tiles),
            white_levels=self._store.white_levels,
            resolution=common,
            resampled=[scene for scene, resampled in unlike.items() if resampled],
            off_scale=[scene for scene, resampled in unlike.items() if not resampled],
            methods=self._store.methods,
            indexed=len(done),
            failed={s.id: s.failure for s in self._scenes if s.failure and s.id not in set_aside},
            notes={scene.id: scene.notes for scene in done if scene.notes},
            set_aside=inventory.set_aside,
            unreachable=inventory.unreachable,
            removed=inventory.removed,
            seconds=seconds,
        )

    def _unsurveyed(self) -> list[Scene]:
        return [scene for scene in self._scenes if not scene.width and not scene.failure]

    def _missing(self) -> Iterator[tuple[Recipe, Job]]:
        sound = without_damage(self._catalogue, self._damaged, self._scenes)
        return missing_work(self._scenes, self._methods, self._store, sound)
