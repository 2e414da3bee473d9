"""Writing the next snapshot, and deleting old ones."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from wavcore.kernels import Array
from wavcore.locations import remove, subfolders
from wavcore.methods import Method, method_named
from wavcore.rasters.scenes import Scene
from wavcore.search.learning import Metric
from wavcore.store import arrays
from wavcore.store.integrity import seal
from wavcore.store.root import Store
from wavcore.store.snapshots import RECORDS, RESULTS
from wavcore.terms import Term

_SNAPSHOTS_KEPT = 2  # a query that began on the last one can finish
_KEPT_WITH_RESULTS = "tiles", "scenes"  # which say what their rows are


class Draft:
    """The next snapshot. No query sees it until it is published."""

    def __init__(
        self, store: Store, scenes: list[Scene], labels: list[str], tiles: Array, places: Array
    ) -> None:
        self._store, self._path = store, store.snapshots / str(store.snapshot + 1)
        self.revisions: dict[str, int] = {}
        """Of each term that has been added."""
        self._checksums: dict[str, list[int]] = {}
        path, records = self._path, [scene.to_json() for scene in scenes]
        remove(path)
        for group in ("", "scenes", "signatures", "metrics", "indexes"):
            arrays.make_group(path / group if group else path)
        texts = {"id": [scene.id for scene in scenes], "label": labels, **dict.fromkeys(RECORDS, records)}
        for name, each in texts.items():
            arrays.write_text(path / "scenes" / name, each)
        arrays.write(path / "tiles", tiles, compress=True)
        arrays.write(path / "places", places, compress=True)

    def add_signatures(self, term: Term, signatures: Array, metric: Metric | None) -> None:
        if metric:
            path = self._path / "metrics" / term.name
            arrays.make_group(path, radius=metric.radius, turned=metric.turn is not None)
            if metric.turn is not None:
                arrays.write(path / "turn", metric.turn)
            arrays.write(path / "mean", metric.mean)
            arrays.write(path / "axes", metric.axes, compress=True)
        arrays.write(self._path / "signatures" / term.name, signatures)
        self.revisions[term.name] = term.revision

    def signatures(self, term: Term) -> Array:
        return arrays.read(self._path / "signatures" / term.name)

    def add_indexes(self, name: str, groups: Iterable[tuple[Array, Array]]) -> None:
        for number, (rows, serialised) in enumerate(groups):
            arrays.make_group(path := self._path / "indexes" / f"{name}-{number}")
            arrays.write(path / "rows", rows, compress=True)
            arrays.write(path / "faiss", serialised)
            self._checksums.setdefault(name, []).append(zlib.crc32(serialised.data))

    def publish(self, methods: list[Method], white_levels: dict[str, list[float]]) -> None:
        """Make it current in one atomic step."""
        store = self._store
        seal(
            self._path,
            methods=[method.name for method in methods],
            terms=list(self.revisions),
            revisions=self.revisions,
            outdated=any(method != method_named(method.name) for method in methods),
            indexes=self._checksums,
            labelling=store.labelling,
            white_levels=white_levels,
        )
        store.snapshot += 1
        store.save()
        for old in subfolders(store.snapshots):
            if old.name.isdecimal() and int(old.name) <= store.snapshot - _SNAPSHOTS_KEPT:
                _retire(old)


def _retire(snapshot: Path) -> None:
    """Delete it, but for any evaluation results."""
    parts = subfolders(snapshot)
    if not any(part.name in RESULTS for part in parts):
        remove(snapshot)
    elif spent := [part for part in parts if part.name not in (*RESULTS, *_KEPT_WITH_RESULTS)]:
        arrays.make_group(snapshot)  # without its record
        for part in spent:
            remove(part)
