"""The unit of indexing work: some blocks, which one worker describes and writes to the store."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Self

from wavcore.describe.patch import Patch
from wavcore.describe.recipe import Recipe
from wavcore.describe.stages import Watcher, describe, unwatched
from wavcore.errors import SceneError, is_passing, reason_for
from wavcore.indexing.timing import timed
from wavcore.locations import fetch_ahead
from wavcore.pairs.guides import find_guide
from wavcore.pairs.pair import Guide
from wavcore.pairs.windows import is_small
from wavcore.planes import Box
from wavcore.rasters.opening import open_views
from wavcore.rasters.reader import Raster, at_size
from wavcore.rasters.tiling import BLOCK
from wavcore.settings import Settings
from wavcore.sources.scenes import Scene, span_of
from wavcore.store import batches
from wavcore.store.batches import Block, BlockId, Rows


@dataclass
class Job:
    """One block of a scene."""

    id: BlockId
    scene: Scene
    size: tuple[int, int]
    """That of the scene at the archive's resolution, where its tiles lie."""
    tiles: list[Box]
    stored: dict[str, Rows]

    @property
    def enlarged(self) -> float:
        return math.sqrt(math.prod(self.size) / (self.scene.width * self.scene.height))


@dataclass
class Receipt:
    """All that goes back to the flow; pixels and coefficients stay on the worker."""

    seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    notes: dict[str, set[str]] = field(default_factory=dict)
    """Both by scene key."""
    passing: set[str] = field(default_factory=set)
    """The scenes that failed only because their files were changing, or the machine was in trouble."""

    @classmethod
    def sum(cls, receipts: Iterable[Receipt]) -> Self:
        total = cls()
        for receipt in receipts:
            total.seconds |= {name: total.seconds.get(name, 0) + s for name, s in receipt.seconds.items()}
            total.notes |= {key: total.notes.get(key, set()) | notes for key, notes in receipt.notes.items()}
            total.failures |= receipt.failures
            total.passing |= receipt.passing
        return total


@dataclass
class Batch:
    prefix: Path
    """Where in the store it goes, less the end of its name."""
    settings: Settings
    recipe: Recipe
    jobs: list[Job]

    @property
    def name(self) -> str:
        return span_of([job.scene.id for job in self.jobs])

    def split(self) -> list[Batch]:
        """In two, unless it is one block."""
        middle = len(self.jobs) // 2
        return [replace(self, jobs=jobs) for jobs in (self.jobs[:middle], self.jobs[middle:]) if middle]

    def abandoned(self, reason: str) -> Receipt:
        return Receipt(failures={job.id.scene_key: reason for job in self.jobs})


class _FilesChanged(SceneError):
    """So the next run should try again."""


def index_batch(batch: Batch, watch: Watcher = unwatched) -> Receipt:
    """Running a batch twice is harmless."""
    seconds = {}

    def watch_and_time(name: str, stage: Callable[[], object]) -> None:
        seconds[name] = timed(partial(watch, name))(stage).seconds

    patches, receipt = describe_batch(batch, watch_and_time)
    blocks = [
        Block(id, [(tile.x, tile.y) for tile in patch.tiles], patch.products) for id, patch in patches.items()
    ]
    watch_and_time("write", partial(batches.write_batch, batch.prefix, blocks, list(batch.recipe.keep)))
    return replace(receipt, seconds=seconds)


def describe_batch(batch: Batch, watch: Watcher = unwatched) -> tuple[dict[BlockId, Patch], Receipt]:
    """The patch of each block that did not fail, and what befell the scenes."""
    patches = {job.id: Patch(batch.settings, batch.recipe, job.tiles, job.enlarged) for job in batch.jobs}
    describe(list(patches.values()), partial(_read, batch, patches), watch)
    receipt = Receipt()
    for (key, _), patch in patches.items():
        if patch.notes:
            receipt.notes.setdefault(key, set()).update(patch.notes)
        if patch.error:
            receipt.failures[key] = reason_for(patch.error)
            if is_passing(patch.error) or isinstance(patch.error, _FilesChanged):
                receipt.passing.add(key)
    return {block: patch for block, patch in patches.items() if not patch.error}, receipt


def _read(batch: Batch, patches: dict[BlockId, Patch]) -> None:
    jobs = [job for job in batch.jobs if job.tiles]
    for job in jobs:
        if max(job.scene.width, job.scene.height) <= BLOCK:
            for file in job.scene.paths[: batch.recipe.views_read]:
                fetch_ahead(file)
    for job in jobs:
        patches[job.id].products = {n: batches.read_product(n, job.stored[n]) for n in batch.recipe.load}
    # A scene stays open from block to block, so that strips as wide as all of it are decoded once.
    for _, blocks in groupby(jobs if batch.recipe.views_read else [], key=lambda job: job.id.scene_key):
        _read_scene(batch, [(job, patches[job.id]) for job in blocks])


def _read_scene(batch: Batch, blocks: list[tuple[Job, Patch]]) -> None:
    scene = blocks[0][0].scene
    files = scene.images[: None if batch.recipe.match else batch.recipe.views_read]
    failure: Exception | None = None
    try:
        with open_views(files, batch.settings.band_numbers, scene.masks) as opened:
            for job, patch in blocks:
                _read_block(job, patch, opened)
    except Exception as error:
        failure = error
    if not scene.is_unchanged(files):
        cause = reason_for(failure) if failure else "Its files changed while it was being indexed."
        failure = _FilesChanged(cause)
    for _, patch in blocks:
        patch.error = failure


def _read_block(job: Job, patch: Patch, opened: list[Raster]) -> None:
    scene, files = job.scene, at_size(opened, job.size)
    guide = Guide(*scene.guide)
    if patch.recipe.match and is_small(opened):  # the survey gave it none, but it may have been enlarged
        guide = find_guide(files[:2], vouched=bool(scene.disparity))
    patch.read(files[:2], scene.white_levels, guide)
    if len(files) == 3:
        patch.read_disparity(files[2], scene.disparity_on_left, scene.disparity_scale)
