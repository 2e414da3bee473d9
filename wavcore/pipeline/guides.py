"""A first look at a large pair: a few ties over the whole scene, and which way is up in all of it."""

from collections.abc import Sequence

import numpy as np

from wavcore.kernels import Array
from wavcore.pipeline.pairing import Guide, Pair, is_small
from wavcore.planes import Box, mapped_ties
from wavcore.rasters.reader import Raster
from wavcore.stereo import measure
from wavcore.stereo.parallax import frame_camera_lean

_PROBE = 512
_OVERVIEW_PIXELS = 1 << 21
_MOST_TIES = 200


def find_guide(views: Sequence[Raster], vouched: bool = False) -> Guide:
    """From a few probes where the views are expected to lie. Only if they do not is the whole scene read."""
    if is_small(views):
        return Guide()
    levels, scene = [view.full_scale() for view in views], views[0].box
    xs, ys = ((np.linspace(0.1, 0.9, 3) * max(side - _PROBE, 0)).astype(int).tolist() for side in scene[2:])
    windows = list(dict.fromkeys(Box(x, y, _PROBE, _PROBE).inside(scene) for y in ys for x in xs))

    def probe(guide: Guide) -> list[Pair]:
        pairs = (Pair.near(views, levels, window, guide) for window in windows)
        return [pair for pair in pairs if pair.align() and len(pair.geometry.ties)]

    probes = probe(Guide())
    ties = np.concatenate([np.empty((0, 4)), *(pair.geometry.ties for pair in probes)])
    if 2 * len(probes) <= len(windows):
        overview, found = _overview(views, levels, vouched or bool(probes))
        if len(found):
            ties, probes = found, probe(_guide(views, found, overview.geometry.along.tolist())) or [overview]
    if not len(ties):
        return Guide()
    return _guide(views, ties, _upward(probes, frame_camera_lean(ties, scene, views[1].box)))


def _guide(views: Sequence[Raster], ties: Array, up: Sequence[float]) -> Guide:
    in_files = mapped_ties([view.to_file for view in views], ties[:: len(ties) // _MOST_TIES + 1])
    return Guide(in_files.round(2).tolist(), list(up))


def _overview(views: Sequence[Raster], levels: Sequence[float], vouched: bool) -> tuple[Pair, Array]:
    """The whole pair made small, and its ties at full size."""
    factor = max(max(view.box.area for view in views) / _OVERVIEW_PIXELS, 1) ** 0.5
    small = [view.resized(*(max(round(side / factor), 1) for side in view.box[2:])) for view in views]
    pair = Pair.entire(small, levels)
    pair.vouched |= vouched
    pair.require_overlap()
    enlargements = [
        np.linalg.solve(view.to_file, each.to_file) for view, each in zip(views, small, strict=True)
    ]
    return pair, mapped_ties(enlargements, pair.geometry.ties)


def _upward(probes: list[Pair], lean: float) -> list[float]:
    """Probes vote by how much relief they have, so that a flat one cannot turn its block over."""
    votes = [
        measure(pair.right, pair.left, pair.geometry, lean=lean).sign * pair.geometry.along for pair in probes
    ]
    weights = np.array([pair.geometry.disparities().std() * len(pair.geometry.ties) for pair in probes])
    along = votes[weights.argmax()]
    return (along if weights @ votes @ along >= 0 else -along).tolist()
