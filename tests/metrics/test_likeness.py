"""Diffusion against a dense solve, the classifier of feedback, and scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from wavcore.metrics.calibration import Calibration
from wavcore.metrics.diffusion import spread
from wavcore.metrics.feedback import approval


def between(points, others=None):
    return cdist(points, points if others is None else others, "sqeuclidean").astype(np.float32)


@given(st.integers(2, 60))
def test_heat_solves_the_graph_s_equations(count):
    distances = between(np.random.default_rng(count).normal(size=(count, 3)))
    ranks = distances.argsort(axis=1).argsort(axis=1)
    worth = np.where((ranks > 0) & (ranks <= 10), 1 / np.maximum(ranks, 1), 0)
    links = np.sqrt(worth * worth.T) + 0.05 * (worth + worth.T)
    scales = links.sum(axis=1) ** -0.5
    expected = np.linalg.inv(np.eye(count) - 0.9 * scales * links * scales[:, None])[:2]
    np.testing.assert_allclose(spread(distances, np.eye(2, count)), expected, atol=1e-8)


def test_marks_teach_which_of_two_near_clusters_is_meant():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 2)) * [0.5, 0.02] + np.outer(np.arange(200) % 2, [0, 0.25])
    marked = points[[0, 2, 4, 1, 3, 5]]
    to_items = between(marked, points)
    approved = approval(to_items, between(marked), 3, np.arange(200), between(points))
    by_classifier, by_distance = (
        np.mean(each.argsort()[:60] % 2 == 0) for each in (-approved, to_items[:3].mean(0))
    )
    assert by_classifier >= 0.95 > 0.8 > by_distance


@given(st.floats(1e-3, 1e3))
def test_scores_are_set_by_the_archive_whatever_its_unit(unit):
    distances = unit * between(np.random.default_rng(0).normal(size=(101, 4)))
    calibration = Calibration.of(distances)
    ordered = np.sort(distances, axis=1)[:, 1:]
    usual = np.median(np.quantile(ordered, [0.02, 0.5], axis=1), axis=1)
    assert calibration.scores(np.array([0, *usual, np.inf])) == pytest.approx([1, 0.5, 0.05, 0], abs=1e-3)
    assert calibration.scores(calibration.distances(np.log([0.25, 9]))) == pytest.approx([0.2, 0.9], abs=1e-4)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_an_archive_of_equal_tiles_still_has_scores(count):
    assert Calibration.of(np.zeros((count, count))).scores(np.array([0, 9])) == pytest.approx(
        [1, 0], abs=1e-3
    )
