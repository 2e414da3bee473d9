"""Finding how two views lie on each other, by the cheapest means that works."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from wavcore.kernels import Array
from wavcore.planes import Plane, mapped
from wavcore.stereo.epipolar import Geometry, fit_geometry, likeliest_angle
from wavcore.stereo.parallax import measure
from wavcore.stereo.ties import Tracker, match_features

_LEAST_SIDE, _LEAST_TRACKED = 8, 100
_FEWEST_TIES = 6  # unrelated views give one or two
_AMPLE = 0.1  # the share of corners tied that ends the search
_MORE_MATCHED = 0.015
_STRAIN = 0.03  # a guess that is turned or stretched by more gives poor ties


def register(
    right: Plane, left: Plane, prior: Geometry, certain: bool = False, search: bool = True
) -> Geometry | None:
    """The geometry that the views themselves show; None if they have no texture in common.

    `prior` is the first guess. Its direction of parallax stands if `certain`. With `search`, the
    views may lie on each other in any other way as well.
    """
    if min(*right.box[2:], *left.box[2:]) < _LEAST_SIDE:
        return None
    ties: Array = np.empty((0, 4))
    for each in _attempts(right, left, prior.affine, search):
        if len(found := each[0].ties(each[1])) > len(ties):
            (tracker, guess), ties = each, found
            if len(ties) >= max(_AMPLE * tracker.tried, 2 * _FEWEST_TIES):
                break
    if len(ties) < _FEWEST_TIES:
        return None
    angle, sure = (prior.angle, True) if certain else likeliest_angle(ties, prior.angle)
    geometry = fit_geometry(ties, angle)
    strained = np.abs(np.linalg.solve(guess, geometry.affine) - np.eye(3))[:2, :2].max() > _STRAIN
    moved = np.abs(mapped(geometry.affine - guess, right.box.centre)).max() > 16
    poor = strained or (moved and len(ties) < 3 * _AMPLE * tracker.tried)
    if poor and len(again := tracker.ties(geometry.affine)) > len(ties):
        ties = again
        angle, sure = (angle, True) if certain else likeliest_angle(ties, prior.angle)
        geometry = fit_geometry(ties, angle)
    if not sure:
        # Long edges, and shadows that moved between two dates, mimic parallax in ties but not pixel by pixel.
        usual = fit_geometry(ties, prior.angle)
        hidden, usually_hidden = (measure(right, left, each).occluded.mean() for each in (geometry, usual))
        geometry = geometry if hidden < usually_hidden - _MORE_MATCHED else usual
    return geometry if len(geometry.ties) >= _FEWEST_TIES else None


def _attempts(right: Plane, left: Plane, first: Array, search: bool) -> Iterator[tuple[Tracker, Array]]:
    """Views whose fine detail differs, as from one season to the next, may still agree at a smaller size."""
    sizes = [halvings for halvings in (1, 2) if min(right.box[2:]) >> halvings >= _LEAST_TRACKED] or [0]
    tracker = cache(partial(Tracker, right, left))
    for guess in _guesses(tracker(sizes[0]), right, left, first, search):
        for halvings in sizes:
            yield tracker(halvings), guess


def _guesses(tracker: Tracker, right: Plane, left: Plane, first: Array, search: bool) -> Iterator[Array]:
    yield first
    yield tracker.shifted(first)
    if search and (matched := match_features(right, left)) is not None:
        yield matched
