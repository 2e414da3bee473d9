"""A first look at a large pair: a few ties over the whole scene, and which way is up in all of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wavcore.kernels import Array
from wavcore.pipeline.pairing import Guide, Pair, is_small
from wavcore.planes import Box, mapped_ties
from wavcore.rasters.reader import Raster
from wavcore.stereo import measure
from wavcore.stereo.epipolar import fit_geometry
from wavcore.stereo.parallax import frame_camera_sign

_PROBE = 512
_OVERVIEW_PIXELS = 1 << 21
_MOST_TIES = 200


def find_guide(views: Sequence[Raster]) -> Guide:
    """From a few probes where the views are expected to lie. Only if they do not is the whole scene read."""
    if is_small(views):
        return Guide()
    levels, scene = [view.own_level() for view in views], views[0].box
    xs, ys = ((np.linspace(0.1, 0.9, 3) * max(side - _PROBE, 0)).astype(int).tolist() for side in scene[2:])
    windows = list(dict.fromkeys(Box(x, y, _PROBE, _PROBE).inside(scene) for y in ys for x in xs))

    def probe(guide: Guide) -> list[Pair]:
        pairs = (Pair.near(views, levels, window, guide) for window in windows)
        return [pair for pair in pairs if pair.align() and len(pair.geometry.ties)]

    probes = probe(Guide())
    ties = np.concatenate([np.empty((0, 4)), *(pair.geometry.ties for pair in probes)])
    if 2 * len(probes) <= len(windows) and len(overview := _overview_ties(views, levels, bool(probes))):
        ties, probes = overview, probe(_guide(views, overview, (0, 0)))
    return _guide(views, ties, _upward(ties, probes, scene)) if len(ties) else Guide()


def _guide(views: Sequence[Raster], ties: Array, up: Sequence[float]) -> Guide:
    in_files = mapped_ties([view.to_file for view in views], ties[:: len(ties) // _MOST_TIES + 1])
    return Guide(in_files.round(2).tolist(), list(up))


def _overview_ties(views: Sequence[Raster], levels: Sequence[float], vouched: bool) -> Array:
    factor = max(max(view.box.area for view in views) / _OVERVIEW_PIXELS, 1) ** 0.5
    small = [view.resized(*(max(round(side / factor), 1) for side in view.box[2:])) for view in views]
    pair = Pair.entire(small, levels)
    pair.vouched |= vouched
    pair.require_overlap()
    enlargements = [
        np.linalg.solve(view.to_file, each.to_file) for view, each in zip(views, small, strict=True)
    ]
    return mapped_ties(enlargements, pair.geometry.ties)


def _upward(ties: Array, probes: list[Pair], scene: Box) -> list[float]:
    """Probes vote by how much relief they have, so that a flat one cannot turn its block over."""
    geometry = fit_geometry(ties)
    sign = frame_camera_sign(geometry, scene)
    if not sign:
        votes = np.zeros(2)
        for pair in probes:
            judged = measure(pair.right, pair.left, replace(pair.geometry, ties=np.empty((0, 4))))
            votes += judged.sign * pair.geometry.along * pair.geometry.disparities().std()
        sign = -1 if votes @ geometry.along < 0 else 1
    return (sign * geometry.along).tolist()
