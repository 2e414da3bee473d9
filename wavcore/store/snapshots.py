"""A snapshot is all that a search reads: scenes, tiles and signatures, as one run left them."""

import difflib
import json
import zlib
from bisect import bisect_left
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wavcore.errors import DamageError, StoreError, WavdexError
from wavcore.kernels import Array
from wavcore.methods import Method, is_known, method_named
from wavcore.rasters.georeference import wrapped
from wavcore.rasters.scenes import Scene
from wavcore.search import shortlists
from wavcore.search.learning import Metric
from wavcore.store import arrays, format1
from wavcore.store.root import Store
from wavcore.terms import Term

RECORDS = "record", "spare"
RESULTS = "evaluation", "leave-one-out"


class Snapshot:
    """The store's current snapshot. Arrays are read on first use."""

    def __init__(self, store: Store) -> None:
        if not store.snapshot:
            raise StoreError(f"Nothing has been indexed into {store.path}. Run `wavdex index` first.")
        self.path = store.snapshots / str(store.snapshot)
        record = arrays.attributes(self.path)
        if "methods" not in record:
            raise DamageError(self.path, "its record is missing")
        self._store = store
        self._revisions: dict[str, int] = record.get("revisions", dict.fromkeys(record["terms"], 1))
        self.is_outdated: bool = record.get("outdated", True)
        """Whether its signatures are those of format 1. Queries are then described as they were."""
        self.methods = [self._as_fitted(method_named(name)) for name in record["methods"] if is_known(name)]
        """Less any that only another build of wavdex has."""
        self.terms: list[str] = record["terms"]
        self.labelling: str = record["labelling"]
        self.white_levels: dict[str, list[float]] = record["white_levels"]
        """Those in use for each data type, commonest first."""
        self._signatures: dict[str, Array] = {}
        self._metrics: dict[str, Metric] = {}
        self._checksums: dict[str, list[int]] = record["indexes"]
        self._indexes: dict[str, list[tuple[Array, Any]]] = {}
        self.number = store.snapshot

    @cached_property
    def _records(self) -> Array:
        return arrays.read(self.path / "scenes/record")

    @cached_property
    def scenes(self) -> list[Scene]:
        return [_scene_from(text, self._store) for text in self._records]

    def scene(self, row: int) -> Scene:
        return _scene_from(self._records[row], self._store)

    @cached_property
    def scene_ids(self) -> Array:
        return arrays.read(self.path / "scenes/id")

    @cached_property
    def scene_rows(self) -> dict[str, int]:
        return {scene: row for row, scene in enumerate(self.scene_ids.tolist())}

    def scene_row(self, scene: str) -> int:
        if scene not in self.scene_rows:
            similar = difflib.get_close_matches(scene, self.scene_rows, 1)
            hint = f" Did you mean {similar[0]!r}?" if similar else ""
            raise WavdexError(f"The store has no scene called {scene!r}.{hint}")
        return self.scene_rows[scene]

    def rows_of_scene(self, scene: int) -> Array:
        return np.arange(bisect_left(self.tiles[:, 0], scene), bisect_left(self.tiles[:, 0], scene + 1))

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Each scene's label, and its cell in each other column of the manifests."""
        names = dict.fromkeys(name for scene in self.scenes for name in scene.properties)
        others = {name: [scene.properties.get(name, "") for scene in self.scenes] for name in names}
        return {"label": self.scene_labels.tolist(), **others}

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
        places = arrays.read(self.path / "places")
        places[..., 0] = wrapped(places[..., 0])  # which format 1 did not do
        return places

    def signatures(self, term: Term) -> Array:
        """A row for each tile; NaN where it lacks the term, as a single image lacks a stereo one."""
        if term.name not in self._signatures:
            self._signatures[term.name] = arrays.read(self.path / "signatures" / term.name)
        return self._signatures[term.name]

    def as_stored(self, term: Term, signatures: Array | None) -> Array:
        """A query's signature, through the term's learned metric if it has one; NaN for none."""
        if signatures is None:
            return np.full_like(self.signatures(term)[:1], np.nan, np.float32)
        return self.metric(term).embed(signatures).astype(np.float32) if term.learn else signatures

    def metric(self, term: Term) -> Metric:
        if term.name not in self._metrics:
            path = self.path / "metrics" / term.name
            mean, axes = (arrays.read(path / name) for name in ("mean", "axes"))
            record = arrays.attributes(path)
            turn = arrays.read(path / "turn") if record.get("turned") else None
            self._metrics[term.name] = Metric(mean, axes, record["radius"], turn)
        return self._metrics[term.name]

    def has(self, term: Term) -> bool:
        return self._revisions.get(term.name) == term.revision

    def terms_of(self, method: Method) -> list[Term]:
        """Those of a method that `require` gave, and their likes in metres if any tile has them."""
        heights = (term.in_metres for term in method.terms if term.in_metres)
        return [*method.terms, *filter(self.has, heights)]

    def signatures_at(self, method: Method, rows: Array | slice) -> dict[str, Array]:
        """Those of some tiles by term name, in float32, for a method that `require` gave."""
        terms = self.terms_of(method)
        return {term.name: self.signatures(term)[rows].astype(np.float32, copy=False) for term in terms}

    def _as_fitted(self, method: Method) -> Method:
        return format1.as_first_defined(method) if self.is_outdated else method

    def holds(self, method: Method) -> bool:
        return all(term.name in self.terms for term in method.terms[: 1 if method.blocks else None])

    def indexes(self, name: str) -> list[tuple[Array, Any]]:
        """Rows and their FAISS index, for each group of tiles; none unless the archive is large."""
        if name not in self._indexes:
            groups = enumerate(self._checksums.get(name, []))
            self._indexes[name] = [
                self._index(self.path / "indexes" / f"{name}-{n}", each) for n, each in groups
            ]
        return self._indexes[name]

    @staticmethod
    def _index(path: Path, checksum: int) -> tuple[Array, Any]:
        if zlib.crc32((serialised := arrays.read(path / "faiss")).data) != checksum:
            raise DamageError(path, "a chunk is missing")
        return arrays.read(path / "rows"), shortlists.load(serialised)

    def require(self, method: Method) -> Method:
        """The method as it was fitted, less the blocks that have no weight or that no tile has."""
        if not len(self.tiles):
            raise WavdexError("The store holds no tiles. `wavdex info` says which scenes failed, and why.")
        if not self.holds(method):
            raise WavdexError(
                f"The store has no signatures for {method.name}. Add them with "
                f"`wavdex index SOURCE STORE --method {method.name}`."
            )
        if not (usable := self._as_fitted(method).within(self.terms)):
            raise WavdexError(f"No tile has what {method.name} gives weight to. Relief needs stereo pairs.")
        return usable

    def rows(self, method: Method) -> Array:
        """Of the tiles that a method can compare."""
        present = method.can_compare(
            {term.name: self.signatures(term) for term in self.require(method).terms}
        )
        if not present.any():
            raise WavdexError(f"No tile has all the signatures of {method.name}; `wavdex info` says why.")
        return np.flatnonzero(present)


def _scene_from(text: str, store: Store) -> Scene:
    record = json.loads(text)
    if "version" in record:
        return Scene(**record)
    return format1.scene_from(record, store.settings.white_level, store.former_levels)


def known_scenes(store: Store) -> list[Scene]:
    """Those of the current snapshot, even a damaged one. Nothing else tells which batches to keep."""
    path = store.snapshots / str(store.snapshot) / "scenes"
    for name in RECORDS:
        with suppress(DamageError):
            return [_scene_from(text, store) for text in arrays.read(path / name)]
    raise StoreError(f"Both lists of scenes in {path} are lost. Restore one, or index into a new store.")
