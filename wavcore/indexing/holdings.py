"""What the store's batches hold of each scene, and so what they lack."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

from wavcore.describe.products import PLACES, signatures_of
from wavcore.describe.recipe import Recipe, recipe_for
from wavcore.indexing.batch import Job
from wavcore.methods import Method, Term, terms_of
from wavcore.planes import Box
from wavcore.rasters.resolution import working_size
from wavcore.rasters.tiling import blocks
from wavcore.settings import Settings
from wavcore.sources.scenes import Scene
from wavcore.store.batches import BlockId
from wavcore.store.catalogue import Catalogue, StoredBlock
from wavcore.store.tables import Entry

_BYTES_PER_PIXEL = 7.75  # of the right view; signatures and records bring it to at most 8
_BYTES_PER_LEARNED_TERM = 2000  # for a tile, in its batch and its segment
_LEAST_BOUNDED_TILE = 128  # below it signatures outweigh coefficients, so dropping those is no cure


def scene_size(scene: Scene, settings: Settings) -> tuple[int, int]:
    """Its width and height at the archive's resolution."""
    return working_size((scene.width, scene.height), scene.resolution, settings.resolution, settings.tile)


def scene_blocks(scene: Scene, settings: Settings) -> dict[BlockId, list[Box]]:
    """The tiles of each block; none if the scene could not be surveyed."""
    tiled = blocks(*scene_size(scene, settings), settings.tile, settings.stride) if scene.width else []
    return {BlockId(scene.key, number): tiles for number, tiles in enumerate(tiled)}


class Holdings:
    """The scene table answers for a scene whose batches have not changed, so those are never opened."""

    def __init__(self, catalogue: Catalogue, settings: Settings, methods: list[Method]) -> None:
        self._catalogue, self._settings, self._terms = catalogue, settings, terms_of(methods)
        self._terms_for = cache(partial(terms_of, methods))

    def _wanted(self, scene: Scene) -> tuple[Term, ...]:
        return self._terms_for(scene.is_pair, scene.colour, scene.cameras)

    def _suffice(self, products: Iterable[str], scene: Scene) -> bool:
        return {PLACES, *map(signatures_of, self._wanted(scene))}.issubset(products)

    def entry(self, scene: Scene, afresh: bool = False) -> Entry:
        """With its tiles, products, terms and batches. Other methods need it worked out `afresh`."""
        if not afresh and (settled := self._catalogue.settled(scene.key)):
            return replace(settled, scene=scene)
        stored = list(self._catalogue.blocks(scene.key, sound_only=True).values())
        if not all(self._suffice(block.products, scene) for block in stored):
            stored = list(self._catalogue.blocks(scene.key).values())
        used = {rows.batch.name for block in stored for rows in block.products.values()}
        entry = Entry(scene, batches=[name for name in self._catalogue.batches(scene.key) if name in used])
        if stored and len(stored) == len(scene_blocks(scene, self._settings)):
            entry.tiles = sum(len(block.corners) for block in stored)
            entry.products = sorted(set.intersection(*(set(block.products) for block in stored)))
            entry.terms = [term.name for term in self._terms if any(_has(block, term) for block in stored)]
        return entry

    def missing(self, scenes: Iterable[Scene]) -> Iterator[tuple[Recipe, Job]]:
        # A manifest can list the same files under two ids.
        for scene in {scene.key: scene for scene in scenes if scene.is_sound}.values():
            if not (
                (settled := self._catalogue.settled(scene.key)) and self._suffice(settled.products, scene)
            ):
                yield from self._missing_blocks(scene)

    def _missing_blocks(self, scene: Scene) -> Iterator[tuple[Recipe, Job]]:
        """What is damaged counts as missing if the scene's files can be read again."""
        settings, catalogue, wanted = self._settings, self._catalogue, self._wanted(scene)
        is_damaged = not catalogue.damaged.isdisjoint(catalogue.batches(scene.key))
        stored = catalogue.blocks(scene.key, sound_only=is_damaged and scene.is_unchanged(scene.files))
        tiled, size = scene_blocks(scene, settings), scene_size(scene, settings)
        room = _BYTES_PER_PIXEL * math.prod(size) / (sum(map(len, tiled.values())) * settings.stride**2)
        learned = sum(bool(term.learn and not term.prepare) for term in wanted)  # wavkind's come on top
        room -= learned * _BYTES_PER_LEARNED_TERM / max(settings.tile, _LEAST_BOUNDED_TILE) ** 2
        for id, tiles in tiled.items():
            held = stored[id].products if id in stored else {}
            if not self._suffice(held, scene):
                recipe = recipe_for(
                    wanted, settings, held, colour=scene.colour, needs_heights=scene.needs_heights, room=room
                )
                if id in stored:
                    tiles = [Box(x, y, settings.tile, settings.tile) for x, y in stored[id].corners]
                yield recipe, Job(id, scene, size, tiles, held)


def _has(block: StoredBlock, term: Term) -> bool:
    """No metric can be learned from blank signatures, so those count as none."""
    name = signatures_of(term)
    return bool(block.corners) and name in block.products and not (term.learn and name in block.blank)
