"""The unit of publishing: one segment, made from the signatures in the batches."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from wavcore.describe import products
from wavcore.indexing.holdings import scene_size
from wavcore.indexing.learning import indexed_methods
from wavcore.indexing.pieces import Piece, Slab, slabs
from wavcore.indexing.timing import timed
from wavcore.kernels import Array
from wavcore.locations import new_path
from wavcore.methods import GG_RIGHT, Method, Term
from wavcore.methods.sketches import Sketch
from wavcore.rasters.footprints import footprints, outline
from wavcore.settings import Settings
from wavcore.sources.scenes import span_of
from wavcore.store.copies import fingerprint, tile_marks
from wavcore.store.learned import Learned
from wavcore.store.records import ListedSegment
from wavcore.store.segments import BOX, ID, PLACES, new_segment
from wavcore.store.tables import Entry

SEGMENT_TILES = 1 << 20


@dataclass
class Segmenting:
    prefix: Path
    batches: Path
    metric: Path
    settings: Settings
    methods: list[Method]
    terms: list[Term]
    pieces: list[Piece]

    @property
    def name(self) -> str:
        return span_of([piece.entry.scene.id for piece in self.pieces])


@dataclass
class Coverage:
    """Of some of a scene's tiles."""

    scene: str
    tiles: int
    placed: int
    outline: Any
    marks: int
    """The sum of theirs."""


@dataclass
class Built:
    segment: ListedSegment
    coverages: list[Coverage] = field(default_factory=list)


@timed
def build_segment(work: Segmenting) -> Built:
    learned, path = Learned(work.metric), new_path(work.prefix)
    metrics = {term.name: learned.metric(term.name) for term in work.terms if term.learn}
    built = Built(ListedSegment(name=path.name, ids=_joined(piece.ids for piece in work.pieces)))
    with new_segment(path) as draft:
        for slab in slabs(work.batches, work.pieces):
            places = slab.read(products.PLACES)
            assert places is not None
            counts, shapes = [len(piece.tiles) for piece in slab.pieces], footprints(places)
            scenes = [piece.entry.scene.id for piece in slab.pieces]
            ids = np.concatenate([np.arange(piece.ids.start, piece.ids.stop) for piece in slab.pieces])
            columns = {ID: ids, BOX: _boxes(slab, work.settings), PLACES: places}
            columns |= slab.signatures(work.terms, metrics)
            draft.add(np.repeat(np.array(scenes, object), counts).tolist(), shapely.to_wkb(shapes), columns)
            # Weighted by each tile's number in its scene, so that their order counts.
            numbers = np.concatenate([np.array(piece.tiles, np.uint64) for piece in slab.pieces])
            marks = tile_marks(columns[GG_RIGHT.name]) * (2 * numbers + 1)
            for scene, own in zip(scenes, np.split(np.arange(len(ids)), np.cumsum(counts)[:-1]), strict=True):
                placed = shapes[own][~shapely.is_missing(shapes[own])]
                built.coverages.append(
                    Coverage(scene, len(own), len(placed), outline(placed), int(marks[own].sum()))
                )
        for name, method in indexed_methods(work.methods).items():
            if name in learned.indexes:
                draft.index(name, Sketch(method, learned.indexes[name]), learned.trained(name).content)
    return built


def add_coverage(entries: Iterable[Entry], built: Iterable[Built]) -> None:
    """Outlines and fingerprints, to the scenes of which these segments have every tile."""
    by_scene = defaultdict(list)
    for coverage in (coverage for each in built for coverage in each.coverages):
        by_scene[coverage.scene].append(coverage)
    for entry in entries:
        if (parts := by_scene.get(entry.scene.id)) and sum(part.tiles for part in parts) == entry.tiles:
            entry.placed = sum(part.placed for part in parts)
            entry.geometry = shapely.to_wkb(outline([part.outline for part in parts if part.placed]))
            entry.fingerprint = fingerprint(part.marks for part in parts)


def _boxes(slab: Slab, settings: Settings) -> Array:
    """Each tile's x, y, width and height in pixels of its scene's own file."""
    scenes = [piece.entry.scene for piece in slab.pieces]
    scales = np.divide([(s.width, s.height) for s in scenes], [scene_size(s, settings) for s in scenes])
    scales, corners = scales.repeat([len(piece.tiles) for piece in slab.pieces], axis=0), slab.corners
    starts, ends = (np.rint((corners + far) * scales) for far in (0, settings.tile))
    return np.hstack([starts, ends - starts]).astype(np.int32)


def _joined(ranges: Iterable[range]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for each in ranges:
        start = joined.pop()[0] if joined and joined[-1][1] == each.start else each.start
        joined.append((start, each.stop))
    return joined
