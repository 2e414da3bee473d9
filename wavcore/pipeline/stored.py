"""Single tiles, taken back out of the store."""

from collections.abc import Collection, Iterable
from functools import cached_property

import cv2
import numpy as np

from wavcore.errors import DamageError, WavdexError
from wavcore.kernels import Array
from wavcore.pipeline.batch import Batch, Job, prepare
from wavcore.pipeline.patch import Patch
from wavcore.pipeline.planning import scene_blocks, scene_size
from wavcore.pipeline.recipe import Recipe
from wavcore.planes import Box
from wavcore.rasters.radiometry import as_rgb
from wavcore.store.batches import (
    DISPARITY,
    RELIEF,
    BlockId,
    Rows,
    StoredBlock,
    coefficients_of,
    read_catalogue,
)
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot
from wavcore.terms import GG_LEFT, Term, View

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
        patch = self._patch(job, Recipe(tuple(load), 0, False, (), (), ()))
        images = {str(view): patch.pixels("height" if view == "disparity" else view)[0] for view in views}
        if "colour" in images:
            size = images["right"].shape[::-1]
            differences = [
                cv2.resize(plane, size, interpolation=cv2.INTER_CUBIC) for plane in images.pop("colour")
            ]
            images["right"] = as_rgb(images["right"], np.array(differences))
        return {"heights" if view == "disparity" else view: image for view, image in images.items()}

    def left_view(self, row: int) -> Array:
        """From the source, if the store kept the relief, which says where it lies."""
        if DISPARITY not in self._job(row).stored:
            raise WavdexError("The store kept no relief of that tile.")
        return self.ready_to_fit(row, [GG_LEFT]).pixels("left")[0]

    def ready_to_fit(self, row: int, terms: Iterable[Term]) -> Patch:
        """With all that these terms were fitted to. What was not kept comes from the source."""
        job = self._job(row)
        held = [name for name in job.stored if not name.startswith("signatures")]
        quantized = self._store.settings.quantizer
        return self._patch(
            job, Recipe.quantized(terms, job.scene.colour, held) if quantized else Recipe.make(terms, held)
        )

    @cached_property
    def _catalogue(self) -> dict[BlockId, StoredBlock]:
        return read_catalogue(self._store.batches)

    def _job(self, row: int) -> Job:
        store, scenes = self._store, self._snapshot.tiles[:, 0]
        scene, place = (
            self._snapshot.scene(int(scenes[row])),
            row - self._snapshot.rows_of_scene(scenes[row])[0],
        )
        for block in scene_blocks(scene, store):
            if not (stored := self._catalogue.get(block)):
                break
            if place < len(stored.corners):
                held = {
                    name: Rows(at.batch, at.start + place, at.start + place + 1)
                    for name, at in stored.products.items()
                }
                tile = Box(*stored.corners[place], *[store.settings.tile] * 2)
                return Job(block, scene, scene_size(scene, store), [tile], held)
            place -= len(stored.corners)
        raise DamageError(store.batches, f"the batch of scene {scene.id!r} is missing")

    def _patch(self, job: Job, recipe: Recipe) -> Patch:
        batch = Batch(self._store.batches, self._store.settings, recipe, [job])
        prepare(batch)
        if batch.receipt.failures:
            raise WavdexError(
                f"Scene {job.scene.id!r} has to be read again. {batch.receipt.failures[job.scene.key]}"
            )
        return batch.patches[job.id]
