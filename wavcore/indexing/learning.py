"""Learning a version of the metric from the archive: first each term's metric, then each index's centres."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wavcore.describe.products import signatures_of
from wavcore.indexing.pieces import Piece, sample, slabs
from wavcore.indexing.timing import timed
from wavcore.methods import METHODS, Method, Term, sketches
from wavcore.metrics.learning import Metric, aligned
from wavcore.store import indexes
from wavcore.store.learned import Trained
from wavcore.store.records import MetricRecord
from wavcore.store.tables import Entry

SMALL = 8192
"""Up to so many tiles, every change is learned from, so the order of arrival cannot matter."""
EXACT_GROWTH, LARGE_GROWTH = 0.1, 1.0
_SAMPLE_PER_TERM = 2000


def is_outgrown(learned: MetricRecord, entries: Iterable[Entry]) -> bool:
    """Whether any term's tiles have grown by a tenth since it was learned or, in a large archive, doubled."""
    old, new, count = Counter[str](), Counter[str](), 0
    for entry in entries:
        count += entry.tiles
        for term in entry.terms:
            (old if entry.first_tile < learned.next_id else new)[term] += entry.tiles
    is_large = count > sketches.LARGE
    growth = LARGE_GROWTH if is_large else EXACT_GROWTH
    return (
        is_large != (learned.indexes is not None)
        or not old.keys() <= set(learned.terms)
        or any(added >= growth * old[term] for term, added in new.items())
    )


@dataclass
class Lesson:
    batches: Path
    samples: dict[Term, list[Piece]]
    earlier: dict[str, Metric]
    """Exports stay in the basis of these."""

    @property
    def name(self) -> str:
        return ", ".join(term.name for term in self.samples)


def plan_lessons(
    batches: Path, terms: Iterable[Term], entries: Sequence[Entry], earlier: dict[str, Metric], workers: int
) -> list[Lesson]:
    learned = [term for term in terms if term.learn]
    return [
        Lesson(batches, {term: _sample(entries, [term], sketches.LARGE) for term in share}, earlier)
        for share in (learned[first::workers] for first in range(min(workers, len(learned))))
    ]


@timed
def learn(lesson: Lesson) -> dict[str, Metric]:
    metrics = {}
    for term, pieces in lesson.samples.items():
        stored = (slab.read(signatures_of(term)) for slab in slabs(lesson.batches, pieces))
        parts = [each[~np.isnan(each[:, 0, 0])] for each in stored if each is not None]
        if term.learn and (metric := term.learn(parts)):
            earlier = lesson.earlier.get(term.name)
            metrics[term.name] = aligned(metric, earlier, parts) if earlier and metric.radius else metric
    return metrics


@dataclass
class Clustering:
    name: str
    """That of the index."""
    method: Method
    terms: list[Term]
    metrics: Mapping[str, Metric]
    batches: Path
    pieces: list[Piece]
    tiles: int


def indexed_methods(methods: Iterable[Method]) -> dict[str, Method]:
    """By the name of the index. GG has one in any store, since queries are recognised by it."""
    return {name: method for method in (*methods, METHODS["GG"]) if (name := sketches.index_name(method))}


def plan_clusterings(
    batches: Path,
    methods: Iterable[Method],
    terms: list[Term],
    metrics: Mapping[str, Metric],
    entries: Sequence[Entry],
) -> list[Clustering]:
    found, tiles = [], sum(entry.tiles for entry in entries)
    for name, method in indexed_methods(methods).items():
        own = [term for term in sketches.terms_in_index(method) if term in terms]
        if method.within([term.name for term in own]):
            pieces = _sample(entries, own[:1] if method.blocks else own, indexes.sample_size(tiles))
            # The range of each number is learned too, so even a rare term must be seen.
            pieces += [piece for term in own[1:] for piece in _sample(entries, [term], _SAMPLE_PER_TERM)]
            found.append(Clustering(name, method, own, metrics, batches, pieces, tiles))
    return found


@timed
def cluster(work: Clustering) -> dict[str, Trained]:
    """Empty if the method's vectors are too long for an index."""
    parts, widths = [], dict[str, int]()
    for slab in slabs(work.batches, work.pieces):
        parts.append(signatures := slab.signatures(work.terms, work.metrics))
        for term in work.terms:
            if term.sketch and term.name in signatures:
                widths[term.name] = term.sketch(signatures[term.name][:1].astype(np.float32)).shape[1]
        if sum(widths.values()) > sketches.WIDEST:
            return {}
    sketch = sketches.Sketch(work.method, {t.name: widths[t.name] for t in work.terms if t.name in widths})
    vectors = [sketch.of_tiles(part)[sketch.kinds(part) > 0] for part in parts if part]
    if not sum(map(len, vectors)):
        return {}
    return {
        work.name: Trained(
            dict(sketch.widths), indexes.train(np.vstack(vectors), work.tiles, work.method.blocks)
        )
    }


def _sample(entries: Sequence[Entry], terms: list[Term], count: int) -> list[Piece]:
    """From the scenes that have all these terms."""
    names = {term.name for term in terms}
    return sample((entry for entry in entries if names.issubset(entry.terms)), count)
