"""From scenes to batches of the work that the store lacks."""

import math
import uuid
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from wavcore.methods import Method, terms_of
from wavcore.pipeline.batch import Batch, Job
from wavcore.pipeline.recipe import Recipe
from wavcore.planes import Box, bounds
from wavcore.rasters.resolution import working_size
from wavcore.rasters.scenes import Scene
from wavcore.rasters.tiling import BLOCK, blocks
from wavcore.stereo import MAX_DISPARITY
from wavcore.store.batches import BlockId, Catalogue, signatures_of
from wavcore.store.root import Store

# Some ten seconds of stereo work, against an overhead of under one in Prefect, in about 1 GB.
BATCH_PIXELS = 80 << 20
_LEAST_JOB_PIXELS = 1 << 16  # opening a file costs about as much as this many
_BYTES_PER_PIXEL = 7.75  # of the reference view; signatures and records bring it to at most 8
_BYTES_PER_BLOCK = 2000  # what one block of our own signatures takes for a tile
_LEAST_BOUNDED_TILE = 128  # below it signatures outweigh coefficients, so dropping those is no cure


def scene_size(scene: Scene, store: Store) -> tuple[int, int]:
    """Its width and height at the archive's resolution."""
    size, settings = (scene.width, scene.height), store.settings
    return working_size(size, scene.resolution, settings.resolution, settings.tile)


def scene_blocks(scene: Scene, store: Store) -> dict[BlockId, list[Box]]:
    """The tiles of each block; none if the scene could not be surveyed."""
    if not scene.width:
        return {}
    tiled = blocks(*scene_size(scene, store), store.settings.tile, store.settings.stride)
    return {BlockId(scene.key, number): tiles for number, tiles in enumerate(tiled)}


def is_whole(scene: Scene, store: Store, catalogue: Catalogue) -> bool:
    """Whether all its blocks are stored, and some have tiles."""
    blocks = scene_blocks(scene, store)
    return all(block in catalogue for block in blocks) and any(catalogue[block].corners for block in blocks)


def missing_work(
    scenes: list[Scene], methods: list[Method], store: Store, catalogue: Catalogue
) -> Iterator[tuple[Recipe, Job]]:
    tile, stride = store.settings.tile, store.settings.stride
    terms = cache(partial(terms_of, methods))
    # A manifest can list the same files under two ids.
    for scene in {scene.key: scene for scene in scenes if scene.is_sound}.values():
        tiled, size = scene_blocks(scene, store), scene_size(scene, store)
        room = _BYTES_PER_PIXEL * math.prod(size) / (sum(map(len, tiled.values())) * stride**2)
        wanted = terms(scene.is_pair, scene.colour, scene.cameras)
        products = {signatures_of(term) for term in wanted}
        room -= (
            sum(bool(term.learn) for term in wanted) * _BYTES_PER_BLOCK / max(tile, _LEAST_BOUNDED_TILE) ** 2
        )
        for block, tiles in tiled.items():
            stored = catalogue.get(block)
            held = stored.products if stored else {}
            if held.keys() >= products:
                continue
            if store.settings.quantizer:
                recipe = Recipe.quantized(wanted, scene.colour, held, scene.needs_heights)
            else:
                recipe = Recipe.make(wanted, held, room, scene.needs_heights)
            if store.settings.signatures_only:
                recipe = recipe.without_pixels()
            if recipe.fit:
                tiles = [Box(x, y, tile, tile) for x, y in stored.corners] if stored else tiles
                yield recipe, Job(block, scene, size, tiles, held)


def plan_batches(work: list[tuple[Recipe, Job]], store: Store, workers: int, pixels: int = 0) -> list[Batch]:
    by_recipe = defaultdict(list)
    for recipe, job in work:
        by_recipe[recipe].append(job)
    return [
        Batch(store.batches / uuid.uuid4().hex[:16], store.settings, recipe, share)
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
