"""The reduction: every tile queries all the others, a block of queries at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wavcore.errors import WavdexError
from wavcore.indexing.planning import divide
from wavcore.kernels import Array
from wavcore.locations import remove
from wavcore.methods import Method, method_named
from wavcore.metrics.scores import Scores, Tally
from wavcore.search.rankings import Ranking
from wavcore.store import arrays
from wavcore.store.records import write_group
from wavcore.store.root import RESULTS, Store
from wavcore.store.snapshots import Snapshot, in_parts

_DISTANCES_IN_MEMORY = 1 << 24
_DISTANCES_PER_TASK = 1 << 28
_MOST_HELD = 1 << 20  # tiles, whose signatures take a worker about 1 GB
_MAX_NEIGHBOURS = 1000
_MOST_UNSAMPLED, _SAMPLED = 100_000, 10_000


@dataclass
class EvaluateOptions:
    methods: Sequence[str] = ()
    """By default, those the store was indexed with."""
    leave_one_out: bool = False
    """Do not count a query as its own hit."""
    neighbours: int = 20
    matrix: bool = False
    """Store every distance as well."""
    rerank: bool = True
    queries: int | None = None
    """How many tiles to draw as queries. By default all, or 10,000 in an archive of over 100,000."""


@dataclass
class EvaluationReport:
    items: int
    classes: int
    leave_one_out: bool
    methods: dict[str, Scores]
    features: dict[str, int]
    """How many numbers each method compares for a tile."""
    results: Path
    """The Zarr group that holds neighbours and curves, in a subgroup for each method."""


@dataclass
class DistanceBlock:
    """The unit of work: runs of queries, each filling one chunk of every result array."""

    store: Path
    results: Path
    method: str
    runs: list[range]
    options: EvaluateOptions

    @property
    def name(self) -> str:
        return f"{self.method} {self.runs[0].start}-{self.runs[-1].stop - 1}"


def score_block(block: DistanceBlock) -> tuple[str, Tally]:
    snapshot, rows = Snapshot(Store(block.store)), arrays.read(block.results / "items")
    search = Ranking(snapshot, snapshot.require(method_named(block.method)), rows, _MOST_HELD)
    asked = _queries(len(rows), block.options)
    classes, skip_self = _classes(snapshot, rows), block.options.leave_one_out
    tally = Tally(len(rows) - skip_self, int(np.bincount(classes).max()) - skip_self)
    for run in block.runs:
        queries = asked[run.start : run.stop]
        distances = search.distances(search.of(queries), block.options.rerank)
        nearest, scores = [], []
        for number, query in enumerate(queries):
            order = search.order(distances.of(number))
            order = order[order != query] if skip_self else order
            scores.append(tally.add(np.flatnonzero(classes[order] == classes[query]) + 1))
            nearest.append(order[: block.options.neighbours].copy())
        found = {
            "scores": np.array(scores, np.float32),
            "neighbours": rows[np.array(nearest)],
            "neighbour_distances": np.take_along_axis(distances.plain, np.array(nearest), axis=1),
        }
        for name, values in (
            found | {"distances": distances.plain} if block.options.matrix else found
        ).items():
            arrays.write_rows(block.results / name, slice(run.start, run.stop), values)
    return block.method, tally


class Evaluation:
    """Making one only reads, and raises any error in what was asked. The steps need the store's lock."""

    def __init__(self, store: Store, options: EvaluateOptions) -> None:
        if not 1 <= options.neighbours <= _MAX_NEIGHBOURS:
            raise WavdexError(f"--neighbours must be from 1 to {_MAX_NEIGHBOURS}; --matrix stores them all.")
        if options.queries is not None and options.queries < 1:
            raise WavdexError(f"--queries must be at least 1, not {options.queries}.")
        self._store, self._options, self._snapshot = store, options, Snapshot(store)
        snapshot = self._snapshot
        methods = [method_named(name) for name in options.methods] or [
            method for method in snapshot.methods if snapshot.holds(method)
        ]
        self._features: dict[str, int] = {}
        self._rows = {method.name: self._scorable_rows(method) for method in methods or snapshot.methods}
        self._results = store.snapshot_folder / RESULTS[options.leave_one_out]

    def _scorable_rows(self, method: Method) -> Array:
        rows = self._snapshot.comparable(usable := self._snapshot.require(method))
        self._features[method.name] = sum(self._snapshot.signatures(term, [0]).size for term in usable.terms)
        if self._options.leave_one_out and np.bincount(_classes(self._snapshot, rows)).max() < 2:
            raise WavdexError(
                "Every class has one tile, so leaving it out leaves nothing to find. "
                "Index with --labels folder, or with a `label` column."
            )
        return rows

    def plan(self, workers: int) -> list[DistanceBlock]:
        """Lay out the result arrays, and divide the queries."""
        if self._store.record.contents:  # format 1 has them there already
            self._write_tables()
        write_group(self._results)
        blocks = []
        for method, rows in self._rows.items():
            count, path = len(rows), self._results / method
            asked = rows[_queries(count, self._options)]
            step = int(np.clip(min(_DISTANCES_IN_MEMORY // count, len(asked) // 8), 8, 1024))
            neighbours = min(self._options.neighbours, count - self._options.leave_one_out)
            remove(path)
            write_group(path)
            arrays.write(path / "items", rows)
            arrays.write(path / "queries", asked)
            arrays.create(path / "neighbours", (len(asked), neighbours), np.int64, step)
            arrays.create(path / "neighbour_distances", (len(asked), neighbours), np.float32, step)
            arrays.create(path / "scores", (len(asked), 2), np.float32, step)
            if self._options.matrix:
                arrays.create(path / "distances", (len(asked), count), np.float32, step)
            runs = [range(len(asked))[start : start + step] for start in range(0, len(asked), step)]
            shares = divide(runs, [len(run) * count for run in runs], _DISTANCES_PER_TASK, workers)
            blocks += [
                DistanceBlock(self._store.path, path, method, share, self._options) for share in shares
            ]
        return blocks

    def _write_tables(self) -> None:
        """They say what the rows of the results are, long after the snapshot has gone."""
        folder, snapshot = self._store.snapshot_folder, self._snapshot
        for group in (folder.parent, folder, folder / "scenes"):
            write_group(group)
        tiles = [snapshot.tiles(rows) for rows in in_parts(np.arange(snapshot.count))]
        arrays.write(folder / "tiles", np.concatenate(tiles), compress=True)
        arrays.write_text(folder / "scenes/id", snapshot.scene_ids.tolist())
        arrays.write_text(folder / "scenes/label", snapshot.scene_labels.tolist())

    def reduce(self, tallies: Iterable[tuple[str, Tally]]) -> EvaluationReport:
        """Sum the blocks, and store each method's curve and, last, its scores."""
        totals: dict[str, Tally] = {}
        for method, tally in tallies:
            if totals.setdefault(method, tally) is not tally:
                totals[method].merge(tally)
        if lacking := [method for method in self._rows if method not in totals or not totals[method].queries]:
            raise WavdexError(f"No query of {lacking[0]} has anything to find. Draw more with --queries.")
        scores = {method: totals[method].scores() for method in self._rows}
        for method, each in scores.items():
            arrays.write(self._results / method / "precision", each.precision)
            arrays.write(self._results / method / "recall", each.recall)
            write_group(self._results / method, queries=each.queries, **each.summary)
        rows = np.unique(np.concatenate(list(self._rows.values())))
        classes = len(np.unique(_classes(self._snapshot, rows)))
        return EvaluationReport(
            len(rows), classes, self._options.leave_one_out, scores, self._features, self._results
        )


def _queries(count: int, options: EvaluateOptions) -> Array:
    """Which items query, in order."""
    wanted = options.queries or (count if count <= _MOST_UNSAMPLED else _SAMPLED)
    return np.sort(np.random.default_rng(0).permutation(count)[:wanted])


def _classes(snapshot: Snapshot, rows: Array) -> Array:
    _, scene_classes = np.unique(snapshot.scene_labels, return_inverse=True)
    return scene_classes[snapshot.numbering.scenes(rows)].astype(np.int32)
