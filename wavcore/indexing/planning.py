"""Dividing the work that the store lacks into batches."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np

from wavcore.describe.recipe import Recipe
from wavcore.indexing.batch import Batch, Job
from wavcore.planes import Box, bounds
from wavcore.rasters.tiling import BLOCK
from wavcore.settings import Settings
from wavcore.stereo import MAX_DISPARITY

# Some ten seconds of stereo work, against an overhead of under one in Prefect, in about 1 GB.
BATCH_PIXELS = 80 << 20
_LEAST_JOB_PIXELS = 1 << 16  # opening a file costs about as much as this many


def plan_batches(
    work: list[tuple[Recipe, Job]], prefix: Path, settings: Settings, workers: int, pixels: int = 0
) -> list[Batch]:
    by_recipe = defaultdict(list)
    for recipe, job in work:
        by_recipe[recipe].append(job)
    return [
        Batch(prefix, settings, recipe, share)
        for recipe, jobs in by_recipe.items()
        for share in divide(jobs, [_pixels(job) for job in jobs], pixels or BATCH_PIXELS, workers)
    ]


def divide[T](items: list[T], sizes: list[int], limit: int, workers: int) -> list[list[T]]:
    """Runs of about equal size and at most about `limit`, as many as keeps every worker equally busy."""
    if not items:
        return []
    count = math.ceil(sum(sizes) / limit / workers) * workers
    shares = defaultdict(list)
    for item, middle in zip(items, (np.cumsum(sizes) - np.divide(sizes, 2)) / sum(sizes), strict=True):
        shares[int(middle * count)].append(item)
    return list(shares.values())


def _pixels(job: Job) -> int:
    """What a job holds in memory for each view: its tiles, or the window they are cut from."""
    if not job.tiles:
        return _LEAST_JOB_PIXELS
    scene = Box(0, 0, *job.size)
    window = scene if max(job.size) <= BLOCK else bounds(job.tiles).grown(MAX_DISPARITY, MAX_DISPARITY // 2)
    read = window.inside(scene).area if job.scene.is_pair else 0
    return max(len(job.tiles) * job.tiles[0].width ** 2, read, _LEAST_JOB_PIXELS)
