"""The unit of indexing work: some blocks, taken through each stage in turn by one worker."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Self

from wavcore.errors import SceneError, is_passing, reason_for
from wavcore.locations import fetch_ahead
from wavcore.pipeline.guides import find_guide
from wavcore.pipeline.pairing import Guide, is_small
from wavcore.pipeline.patch import Patch
from wavcore.pipeline.recipe import Recipe
from wavcore.planes import Box
from wavcore.rasters.opening import open_views
from wavcore.rasters.reader import Raster, at_size
from wavcore.rasters.scenes import Scene
from wavcore.rasters.tiling import BLOCK
from wavcore.settings import Settings
from wavcore.store import batches
from wavcore.store.batches import BlockId, Rows


@dataclass
class Job:
    """One block of a scene."""

    id: BlockId
    scene: Scene
    size: tuple[int, int]
    """That of the scene at the archive's resolution, where its tiles lie."""
    tiles: list[Box]
    stored: dict[str, Rows]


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

    def fail(self, key: str, error: Exception) -> None:
        self.failures[key] = reason_for(error)
        if is_passing(error):
            self.passing.add(key)


class Batch:
    def __init__(self, path: Path, settings: Settings, recipe: Recipe, jobs: list[Job]) -> None:
        self.path, self.settings, self.recipe, self.jobs = path, settings, recipe, jobs
        self.receipt = Receipt()
        self.patches: dict[BlockId, Patch] = {}

    @property
    def name(self) -> str:
        first, last = self.jobs[0].scene.id, self.jobs[-1].scene.id
        return first if first == last else f"{first} to {last}"

    def split(self) -> list[Batch]:
        """In two, unless it is one block."""
        halves = (self.jobs[: len(self.jobs) // 2], self.jobs[len(self.jobs) // 2 :]) if self.jobs[1:] else ()
        return [
            Batch(self.path.parent / f"{self.path.name}{n}", self.settings, self.recipe, jobs)
            for n, jobs in enumerate(halves)
        ]

    def abandoned(self, reason: str) -> Receipt:
        return Receipt(failures={job.id.scene_key: reason for job in self.jobs})

    def advance(self, stage: Callable[[Patch], None]) -> None:
        """Take each patch with data through a stage. One that fails leaves the batch."""
        for block, patch in list(self.patches.items()):
            try:
                if patch.tiles:
                    stage(patch)
            except Exception as error:
                self.receipt.fail(block.scene_key, error)
                del self.patches[block]
            if patch.notes:
                self.receipt.notes.setdefault(block.scene_key, set()).update(patch.notes)


def read(batch: Batch) -> None:
    for job in batch.jobs:
        if max(job.scene.width, job.scene.height) <= BLOCK:
            for file in job.scene.paths[: batch.recipe.views_read]:
                fetch_ahead(file)
    # A scene stays open from block to block, so that strips as wide as all of it are decoded once.
    for _, group in groupby(batch.jobs, key=lambda job: job.id.scene_key):
        jobs = list(group)
        for job in jobs:
            patch = batch.patches[job.id] = Patch(batch.settings, batch.recipe, job.tiles)
            loaded = batch.recipe.load if job.tiles else ()
            patch.products = {name: batches.read_product(name, job.stored[name]) for name in loaded}
        if batch.recipe.views_read:
            _read_scene(batch, [job for job in jobs if job.tiles], jobs[0].scene)


def _read_scene(batch: Batch, jobs: list[Job], scene: Scene) -> None:
    files = scene.images[: None if batch.recipe.match else batch.recipe.views_read]
    failure: Exception | None = None
    try:
        with open_views(files, batch.settings.band_numbers, scene.masks) as opened:
            for job in jobs:
                _read_block(job, batch.patches[job.id], opened)
    except Exception as error:
        failure = error
    if not scene.is_unchanged(files):
        failure = failure or SceneError("Its files changed while it was being indexed.")
        batch.receipt.passing.add(scene.key)
    if failure:
        batch.receipt.fail(scene.key, failure)
        for job in jobs:
            del batch.patches[job.id]


def _read_block(job: Job, patch: Patch, opened: list[Raster]) -> None:
    scene, files = job.scene, at_size(opened, job.size)
    guide = Guide(*scene.guide)
    if patch.recipe.match and is_small(opened):  # the survey gave it none, but it may have been enlarged
        guide = find_guide(files[:2], vouched=bool(scene.disparity))
    patch.read(files[:2], scene.white_levels, guide)
    if len(files) == 3:
        patch.read_disparity(files[2], scene.disparity_on_left, scene.disparity_scale)


def rectify(batch: Batch) -> None:
    batch.advance(Patch.rectify)


def disparity(batch: Batch) -> None:
    batch.advance(Patch.match)


def decompose(batch: Batch) -> None:
    batch.advance(Patch.decompose)


def quantize(batch: Batch) -> None:
    batch.advance(Patch.quantize)


def fit(batch: Batch) -> None:
    batch.advance(Patch.fit)


def write(batch: Batch) -> None:
    blocks = [
        (block, [[tile.x, tile.y] for tile in patch.tiles], patch.products)
        for block, patch in batch.patches.items()
    ]
    batches.write_batch(batch.path, blocks, list(batch.recipe.keep))


Stage = Callable[[Batch], object]
STAGES: dict[str, Stage] = {
    stage.__name__: stage for stage in (read, rectify, disparity, decompose, quantize, fit, write)
}


def prepare(batch: Batch, stages: Mapping[str, Stage] = STAGES) -> None:
    """Run those of the stages before `fit` that the batch's recipe needs."""
    match, decompose = batch.recipe.match, bool(batch.recipe.decompose)
    quantize = decompose and bool(batch.settings.quantizer)
    needed = {
        "read": True,
        "rectify": match,
        "disparity": match,
        "decompose": decompose,
        "quantize": quantize,
    }
    _run(batch, stages, [name for name, wanted in needed.items() if wanted])


def index_batch(batch: Batch, stages: Mapping[str, Stage] = STAGES) -> Receipt:
    """Running a batch twice is harmless."""
    try:
        prepare(batch, stages)
        _run(batch, stages, ["fit", "write"])
    finally:
        batch.patches.clear()  # the scheduler may hold on to its arguments
    return batch.receipt


def _run(batch: Batch, stages: Mapping[str, Stage], names: list[str]) -> None:
    for name in names:
        start = time.perf_counter()
        stages[name](batch)
        batch.receipt.seconds[name] = time.perf_counter() - start
