"""The unit of indexing work: some blocks, taken through each stage in turn by one worker."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wavcore.errors import SceneError
from wavcore.pipeline.patch import Patch
from wavcore.pipeline.recipe import Recipe
from wavcore.rasters.reader import open_views
from wavcore.rasters.scenes import Scene
from wavcore.rasters.tiling import Box
from wavcore.settings import Settings
from wavcore.store import batches
from wavcore.store.batches import BlockId, Rows


@dataclass
class Job:
    """One block of a scene."""

    id: BlockId
    scene: Scene
    white_levels: list[float]
    tiles: list[Box]
    stored: dict[str, Rows]


@dataclass
class Receipt:
    """All that goes back to the flow; pixels and coefficients stay on the worker."""

    seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """Reasons by scene key."""


class Batch:
    def __init__(self, path: Path, settings: Settings, recipe: Recipe, jobs: list[Job]) -> None:
        self.path, self.settings, self.recipe, self.jobs = path, settings, recipe, jobs
        self.receipt = Receipt()
        self.patches: dict[BlockId, Patch] = {}

    @property
    def name(self) -> str:
        first, last = self.jobs[0].scene.id, self.jobs[-1].scene.id
        return first if first == last else f"{first} to {last}"

    def patches_with_data(self) -> list[Patch]:
        return [patch for patch in self.patches.values() if patch.tiles]


def read(batch: Batch) -> None:
    for job in batch.jobs:
        patch = Patch(batch.settings, job.tiles)
        try:
            if job.tiles and (count := batch.recipe.views_read):
                with open_views(job.scene.paths[:count]) as views:
                    patch.read(views, job.white_levels[:count])
                if job.scene.current_stamps()[:count] != job.scene.stamps[:count]:
                    raise SceneError("Its files changed while it was being indexed.")
        except SceneError as error:
            batch.receipt.failures[job.scene.key] = str(error)
            continue
        if patch.tiles:
            patch.products = {
                name: batches.read_product(name, job.stored[name]) for name in batch.recipe.load
            }
        batch.patches[job.id] = patch


def disparity(batch: Batch) -> None:
    for patch in batch.patches_with_data():
        patch.match()


def decompose(batch: Batch) -> None:
    for patch in batch.patches_with_data():
        patch.decompose(batch.recipe.decompose)


def fit(batch: Batch) -> None:
    for patch in batch.patches_with_data():
        patch.fit(batch.recipe.fit)


def write(batch: Batch) -> None:
    blocks = [
        (block, [[tile.x, tile.y] for tile in patch.tiles], patch.products)
        for block, patch in batch.patches.items()
    ]
    batches.write_batch(batch.path, blocks, list(batch.recipe.keep))


Stage = Callable[[Batch], object]
STAGES: dict[str, Stage] = {stage.__name__: stage for stage in (read, disparity, decompose, fit, write)}


def index_batch(batch: Batch, stages: Mapping[str, Stage] = STAGES) -> Receipt:
    """Run the stages that the batch's recipe needs. Running a batch twice is harmless."""
    needed = {"disparity": batch.recipe.match, "decompose": bool(batch.recipe.decompose)}
    try:
        for name, stage in stages.items():
            if needed.get(name, True):
                start = time.perf_counter()
                stage(batch)
                batch.receipt.seconds[name] = time.perf_counter() - start
    finally:
        batch.patches.clear()  # the scheduler may hold on to its arguments
    return batch.receipt
