"""A snapshot is all that a search reads: scenes, tiles and signatures, as one run left them."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from wavcore.errors import StoreError, WavdexError
from wavcore.kernels import Array
from wavcore.methods import Method, method_named
from wavcore.rasters.scenes import Scene
from wavcore.search.metric import Metric
from wavcore.store import arrays
from wavcore.store.root import Store
from wavcore.terms import Term

_SNAPSHOTS_KEPT = 2  # a query that began on the last one can finish


class Snapshot:
    """The store's current snapshot. Arrays are read on first use."""

    def __init__(self, store: Store) -> None:
        if not store.snapshot:
            raise StoreError(f"Nothing has been indexed into {store.path}. Run `wavdex index` first.")
        self.path = store.snapshots / str(store.snapshot)
        record = arrays.attributes(self.path)
        if not record:
            raise StoreError(f"The store is damaged: {self.path} is missing. Index into a new store.")
        self.methods = [method_named(name) for name in record["methods"]]
        self.terms: list[str] = record["terms"]
        self.labelling: str = record["labelling"]
        self.white_levels: dict[str, list[float]] = record["white_levels"]
        """Those in use for each data type, the one for queries first."""
        self._signatures: dict[str, Array] = {}
        self._metrics: dict[str, Metric] = {}

    @cached_property
    def _records(self) -> Array:
        return arrays.read(self.path / "scenes/record")

    @cached_property
    def scenes(self) -> list[Scene]:
        return [Scene.from_json(text) for text in self._records]

    def scene(self, row: int) -> Scene:
        return Scene.from_json(self._records[row])

    @cached_property
    def scene_ids(self) -> Array:
        return arrays.read(self.path / "scenes/id")

    @cached_property
    def scene_labels(self) -> Array:
        return arrays.read(self.path / "scenes/label")

    @cached_property
    def tiles(self) -> Array:
        """For each tile: its scene's row, then its x, y, width and height in that scene's right file."""
        return arrays.read(self.path / "tiles")

    @cached_property
    def places(self) -> Array:
        """For each tile: the longitude and latitude of its centre and four corners, or NaN."""
        return arrays.read(self.path / "places")

    def signatures(self, term: Term) -> Array:
        """A row for each tile; NaN where it lacks the term, as a single image lacks a stereo one."""
        if term.name not in self._signatures:
            stored = arrays.read(self.path / "signatures" / term.name)
            self._signatures[term.name] = stored.astype(np.float32, copy=False)
        return self._signatures[term.name]

    def as_stored(self, term: Term, signatures: Array | None) -> Array:
        """A query's signature, through the term's learned metric if it has one; NaN for none."""
        if signatures is None:
            return np.full_like(self.signatures(term)[:1], np.nan)
        if not term.learn:
            return signatures
        if term.name not in self._metrics:
            path = self.path / "metrics" / term.name
            mean, axes = (arrays.read(path / name) for name in ("mean", "axes"))
            self._metrics[term.name] = Metric(mean, axes, arrays.attributes(path)["radius"])
        return self._metrics[term.name].embed(signatures).astype(np.float32)

    def holds(self, method: Method) -> bool:
        return all(term.name in self.terms for term in method.terms[: 1 if method.blocks else None])

    def require(self, method: Method) -> Method:
        """The method, less the blocks that have no weight or that no tile has."""
        if not len(self.tiles):
            raise WavdexError("The store holds no tiles. `wavdex info` says which scenes failed, and why.")
        if not self.holds(method):
            raise WavdexError(
                f"The store has no signatures for {method.name}. Add them with "
                f"`wavdex index SOURCE STORE --method {method.name}`."
            )
        if not method.blocks:
            return method
        weights = {
            term: weight for term, weight in method.weights.items() if weight and term.name in self.terms
        }
        if not weights:
            raise WavdexError(f"No tile has what {method.name} gives weight to. Relief needs stereo pairs.")
        return replace(method, weights=weights)

    def items(self, method: Method) -> tuple[Array, dict[str, Array]]:
        """The rows of the tiles that a method can compare, and their signatures by term."""
        signatures = {term.name: self.signatures(term) for term in self.require(method).terms}
        present = method.can_compare(signatures)
        if not present.any():
            raise WavdexError(f"No tile has all the signatures of {method.name}; `wavdex info` says why.")
        if not present.all():
            signatures = {name: values[present] for name, values in signatures.items()}
        return np.flatnonzero(present), signatures


def write_snapshot(
    store: Store,
    scenes: list[Scene],
    labels: list[str],
    tiles: Array,
    places: Array,
    signatures: Iterable[tuple[str, Array, Metric | None]],
    **record: Any,
) -> None:
    """Write the next snapshot, then make it current in one atomic step."""
    path = store.snapshots / str(store.snapshot + 1)
    shutil.rmtree(path, ignore_errors=True)
    for group in (path, path / "scenes", path / "signatures", path / "metrics"):
        arrays.make_group(group)
    arrays.write_text(path / "scenes/id", [scene.id for scene in scenes])
    arrays.write_text(path / "scenes/label", labels)
    arrays.write_text(path / "scenes/record", [scene.to_json() for scene in scenes])
    arrays.write(path / "tiles", tiles, compress=True)
    arrays.write(path / "places", places, compress=True)
    terms = []
    for term, values, metric in signatures:
        if metric:
            arrays.make_group(path / "metrics" / term, radius=metric.radius)
            arrays.write(path / "metrics" / term / "mean", metric.mean)
            arrays.write(path / "metrics" / term / "axes", metric.axes, compress=True)
        arrays.write(path / "signatures" / term, values)
        terms.append(term)
    arrays.make_group(path, terms=terms, **record)
    store.snapshot += 1
    store.save()
    for old in store.snapshots.glob("[0-9]*"):
        if int(old.name) <= store.snapshot - _SNAPSHOTS_KEPT:
            shutil.rmtree(old)
