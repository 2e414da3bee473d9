"""Single tiles, taken back out of the store."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from wavcore.describe.patch import Patch
from wavcore.describe.products import DISPARITY, RELIEF, SIGNATURES, coefficients_of
from wavcore.describe.recipe import Recipe, recipe_for
from wavcore.errors import DamageError, WavdexError
from wavcore.indexing.batch import Batch, Job, describe_batch
from wavcore.indexing.holdings import scene_size
from wavcore.kernels import Array
from wavcore.methods import GG_LEFT, Term, View
from wavcore.planes import Box
from wavcore.rasters.radiometry import as_rgb
from wavcore.store import format1
from wavcore.store.batches import BlockId, Rows
from wavcore.store.catalogue import Catalogue, StoredBlock
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot

_SCENES_KEPT = 64
_VIEWS: dict[str, list[View]] = {
    "right": ["right", "colour"],
    "compensated": ["compensated"],
    "left": ["left"],
    "heights": ["disparity"],
}


class StoredTiles:
    """Tiles are named by their row in the snapshot."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot
        self._blocks = lru_cache(_SCENES_KEPT)(self._read_blocks)

    def images(self, row: int, names: Collection[str] = tuple(_VIEWS)) -> dict[str, Array]:
        """Those of these that the store alone can give."""
        job = self._job(row)
        views = [
            view for name in names for view in _VIEWS[name] if {view, coefficients_of(view)} & set(job.stored)
        ]
        if not views:
            raise WavdexError(f"The store kept no coefficients of {job.scene.id!r}.")
        load = [
            name for view in views for name in (RELIEF if view in job.stored else [coefficients_of(view)])
        ]
        patch = self._patch(job, Recipe(load=tuple(load)))
        images = {str(view): patch.pixels("height" if view == "disparity" else view)[0] for view in views}
        if "colour" in images:
            images["right"] = as_rgb(images["right"], images.pop("colour"))
        return {"heights" if view == "disparity" else view: image for view, image in images.items()}

    def left_view(self, row: int) -> Array:
        """From the source, if the store kept the relief, which says where it lies."""
        if DISPARITY not in self._job(row).stored:
            raise WavdexError("The store kept no relief of that tile.")
        return self.ready_to_fit(row, [GG_LEFT]).pixels("left")[0]

    def ready_to_fit(self, row: int, terms: Iterable[Term]) -> Patch:
        """With all that these terms were fitted to. What was not kept comes from the source."""
        job = self._job(row)
        held = [name for name in job.stored if not name.startswith(SIGNATURES)]
        recipe = recipe_for(terms, self._store.settings, held, colour=job.scene.colour)
        return self._patch(job, replace(recipe, fit=(), keep=()))

    def batches(self) -> set[Path]:
        """All that hold any of the tiles."""
        keys = (entry.scene.key for entry in self._snapshot.table.entries)
        return {self._store.batches / name for key in keys for name in self._catalogue.batches(key)}

    @cached_property
    def _catalogue(self) -> Catalogue:
        catalogue = Catalogue(self._store.batches, self._snapshot.table.entries)
        catalogue.add([] if self._store.record.contents else format1.batches(self._store))
        return catalogue

    def _job(self, row: int) -> Job:
        settings, numbering = self._store.settings, self._snapshot.numbering
        owner = int(numbering.scenes(np.array(row)))
        entry, place = self._snapshot.table.entry(owner), int(row - numbering.first_rows[owner])
        blocks = iter(self._blocks(owner).items())
        while place >= len((found := next(blocks))[1].corners):
            place -= len(found[1].corners)
        id, block = found
        held = {
            name: Rows(at.batch, at.start + place, at.start + place + 1)
            for name, at in block.products.items()
        }
        tile = Box(*block.corners[place], settings.tile, settings.tile)
        return Job(id, entry.scene, scene_size(entry.scene, settings), [tile], held)

    def _read_blocks(self, scene: int) -> dict[BlockId, StoredBlock]:
        entry = self._snapshot.table.entry(scene)
        catalogue = Catalogue(self._store.batches, [entry]) if entry.batches else self._catalogue
        blocks = catalogue.blocks(entry.scene.key)
        if sum(len(block.corners) for block in blocks.values()) != entry.tiles or catalogue.damaged & {
            *entry.batches
        }:
            raise DamageError(self._store.batches, f"a batch of scene {entry.scene.id!r} is missing")
        return blocks

    def _patch(self, job: Job, recipe: Recipe) -> Patch:
        patches, receipt = describe_batch(Batch(self._store.batches, self._store.settings, recipe, [job]))
        if receipt.failures:
            raise WavdexError(
                f"Scene {job.scene.id!r} has to be read again. {receipt.failures[job.scene.key]}"
            )
        return patches[job.id]
