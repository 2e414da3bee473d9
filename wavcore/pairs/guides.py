"""A first look at a large pair: a few ties over the whole scene, and which way is up in all of it."""

from collections.abc import Iterator, Sequence

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.pairs.pair import Guide, Pair
from wavcore.pairs.windows import AS_STORED, is_small, read_guided, read_region, read_same_ground, read_whole
from wavcore.planes import Box, mapped, mapped_ties
from wavcore.rasters.reader import Raster
from wavcore.rasters.tiling import cover
from wavcore.settings import Settings
from wavcore.stereo.parallax import frame_camera_lean

REACH = 2048
"""How far round a query's window its views are searched."""

_PROBE = 512
_OVERVIEW_PIXELS = 1 << 21
_MOST_TIES = 200


def find_guide(views: Sequence[Raster], vouched: bool = False, part: Box | None = None) -> Guide:
    """From a few probes where the views are expected to lie. Only if they do not is the whole scene read.

    With a `part` of the right view, nothing beyond it and its ground in the left is looked at.
    """
    if is_small(views):
        return Guide()
    scene = part or views[0].box
    xs, ys = ((np.linspace(0.1, 0.9, 3) * max(side - _PROBE, 0)).astype(int).tolist() for side in scene[2:])
    probed = (Box(scene.x + x, scene.y + y, _PROBE, _PROBE).inside(scene) for y in ys for x in xs)
    windows = list(dict.fromkeys(probed))

    def probe(guide: Guide) -> list[Pair]:
        pairs = (read_guided(views, AS_STORED, window, guide) for window in windows)
        return [pair for pair in pairs if pair.align() and len(pair.geometry.ties)]

    probes = probe(Guide())
    ties = np.concatenate([np.empty((0, 4)), *(pair.geometry.ties for pair in probes)])
    if 2 * len(probes) <= len(windows):
        overview, found = _overview(views, part, vouched or bool(probes))
        if len(found):
            ties, probes = found, probe(_guide(views, found, overview.geometry.along.tolist())) or [overview]
    if not len(ties):
        return Guide()
    return _guide(views, ties, _upward(probes, frame_camera_lean(ties, views[0].box, views[1].box)))


def aligned_blocks(views: Sequence[Raster]) -> Iterator[tuple[Box, Pair]]:
    """Blocks that cover the first view, each with its geometry found."""
    if min(side for view in views for side in view.box[2:]) < Settings().min_side:
        raise WavdexError(f"The views need at least {Settings().min_side} pixels each way.")
    guide = find_guide(views)
    for block in cover(views[0].box):
        pair = read_region(views, AS_STORED, block, guide)
        pair.require_overlap()
        yield block, pair


def _guide(views: Sequence[Raster], ties: Array, up: Sequence[float]) -> Guide:
    in_files = mapped_ties([view.to_file for view in views], ties[:: len(ties) // _MOST_TIES + 1])
    return Guide(in_files.round(2).tolist(), list(up))


def _overview(views: Sequence[Raster], part: Box | None, vouched: bool) -> tuple[Pair, Array]:
    """The pair made small, and its ties at full size."""
    factor = max((part.area if part else max(view.box.area for view in views)) / _OVERVIEW_PIXELS, 1) ** 0.5
    small = [view.preview(*(max(round(side / factor), 1) for side in view.box[2:])) for view in views]
    enlargements = [
        np.linalg.solve(view.to_file, each.to_file) for view, each in zip(views, small, strict=True)
    ]
    if part:
        window = Box.around(mapped(np.linalg.inv(enlargements[0]), part.corners)).inside(small[0].box)
        pair = read_same_ground(small, AS_STORED, window)
    else:
        pair = read_whole(small, AS_STORED)
    pair.vouched |= vouched
    pair.require_overlap()
    return pair, mapped_ties(enlargements, pair.geometry.ties)


def _upward(probes: list[Pair], lean: float) -> list[float]:
    """Probes vote by how much relief they have, so that a flat one cannot turn its block over."""
    votes = [pair.upward(lean) for pair in probes]
    weights = np.array([pair.geometry.disparities().std() * len(pair.geometry.ties) for pair in probes])
    along = votes[weights.argmax()]
    return (along if weights @ votes @ along >= 0 else -along).tolist()
