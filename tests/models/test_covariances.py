"""The signatures of wavcov and wavcov-ri, their metric and their re-ranking, on arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, ndimage
from scipy.spatial.distance import cdist

from scenes import texture
from wavcore.metrics.combining import combine
from wavcore.metrics.diffusion import diffuse
from wavcore.metrics.learning import learn_whitening, squared_distances
from wavcore.models import invariant, oriented
from wavcore.models.covariance import log_moments, log_products
from wavcore.transforms.downsampling import downsample

sides = st.integers(2, 40)
seeds = st.integers(0, 999)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def streaks(seed):
    return ndimage.gaussian_filter(texture(seed, grain=0.5).astype(np.float32), (0.5, 3))


@given(sides, sides)
def test_halving_is_a_filter_and_a_stride(height, width):
    plane = noise(0, height, width)
    taps = np.outer(*[np.array([1, 3, 3, 1]) / 8] * 2)
    expected = ndimage.correlate(plane, taps, mode="nearest", origin=-1)[::2, ::2]
    np.testing.assert_allclose(downsample(plane), expected, atol=1e-6)


@given(sides, sides)
def test_responses_are_those_of_scipy(height, width):
    plane = noise(1, height, width)
    taps = {"l": [0.25, 0.5, 0.25], "o": [-0.5, 0, 0.5], "e": [-0.25, 0.5, -0.25]}
    filters = [np.outer(taps[y], taps[x]) for x, y in ["ol", "lo", "el", "le", "oo", "ee", "oe", "eo"]]
    expected = [ndimage.correlate(plane, each, mode="nearest") for each in filters]
    np.testing.assert_allclose(oriented.respond(plane[None], 8)[0], expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:logm result may be inaccurate")  # by 1e-13
@given(st.integers(2, 19), st.integers(40, 1500), seeds)
def test_vectors_are_as_far_apart_as_matrix_logarithms(count, half, seed):
    maps = [noise(seed + n, count, count) @ noise(seed + 5, count, 2 * half) + np.float32(9) for n in (0, 1)]
    for row, samples in enumerate((slice(None), slice(half))):
        logs = [linalg.logm(np.cov(each[:, samples], bias=True) + 0.1 * np.eye(count)) for each in maps]
        first, second = (log_moments(each, 0.1, halved=True)[row] for each in maps)
        assert np.linalg.norm((first - second)[:-count]) == pytest.approx(
            np.linalg.norm(np.subtract(*logs)), 1e-3
        )
        np.testing.assert_allclose(first[-count:], maps[0][:, samples].mean(axis=1), rtol=1e-5)


def test_given_maps_leave_only_the_rows_of_the_others():
    maps = noise(0, 5, 100)
    np.testing.assert_array_equal(log_products(maps, 0.1, given=2), log_products(maps, 0.1)[:, 3:])


@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.transpose])
def test_turning_or_mirroring_moves_only_the_oriented_signature(move):
    grey, red = streaks(0), streaks(1) / 4

    def signatures(move):
        moved, colour = np.ascontiguousarray(move(grey)), downsample(np.stack([move(red), move(grey - red)]))
        return np.hstack([invariant.texture(moved), invariant.colour(moved, colour), invariant.relief(moved)])

    np.testing.assert_allclose(signatures(move), signatures(np.asarray), atol=2e-3)
    turned = oriented.texture(np.ascontiguousarray(grey.T))
    assert np.linalg.norm(turned[0] - oriented.texture(grey)[0]) > 5


@pytest.mark.parametrize("degrees", [20, 45, 110])
def test_any_angle_is_nearer_than_other_ground(degrees):
    large = ndimage.gaussian_filter(texture(0, (256, 256), 0.5).astype(np.float32), (1, 4))
    grounds = [large, *(ndimage.gaussian_filter(large, (sigma, 0)) for sigma in (1.5, 3)), 1.5 * large - 64]
    turned = invariant.texture(ndimage.rotate(large, degrees, reshape=False)[48:-48, 48:-48])
    items = np.vstack([invariant.texture(each[48:-48, 48:-48]) for each in grounds])
    assert cdist(turned, items).argmin() == 0


def clusters(count, seed=0):
    """Ten classes, told apart by faint directions while a few loud ones mean nothing."""
    classes = np.arange(count) % 10
    rows = 0.5 * noise(99, 10, 60)[classes] + noise(seed, count, 60) * np.where(np.arange(60) < 8, 2, 0.1)
    return rows[:, None].astype(np.float32), classes


def test_whitening_finds_the_classes_without_being_told():
    (items, classes), (queries, wanted) = clusters(300), clusters(100, seed=1)
    metric = learn_whitening([items], 32)

    def precision(distances):
        return (classes[distances.argsort(axis=1)[:, :30]] == wanted[:, None]).mean()

    assert precision(squared_distances(items, queries)) < 0.7
    assert (
        precision(squared_distances(*(metric.embed(each).astype(float) for each in (items, queries)))) > 0.97
    )


def test_order_and_duplicates_do_not_change_the_metric():
    items = clusters(80)[0]
    shuffled = np.random.default_rng(0).permutation(np.concatenate([items, items[:1].repeat(500, axis=0)]))
    np.testing.assert_array_equal(
        learn_whitening(np.array_split(shuffled, 7), 32).axes, learn_whitening([items], 32).axes
    )


@pytest.mark.parametrize("count", [1, 2, 3, 6, 12])
def test_a_tiny_archive_keeps_its_plain_neighbours(count):
    items = (noise(0, 6, 60)[np.arange(count) // 2] + 0.2 * noise(1, count, 60))[:, None]
    metric = learn_whitening([items], 32)
    own, near, far = (
        metric.embed(items + size * noise(2, count, 1, 60)).astype(float) for size in (0, 0.02, 3)
    )
    distances = squared_distances(own, own)
    assert not distances.diagonal().any()
    assert all(distances[item].argsort()[1] == item ^ 1 for item in range(count // 2 * 2))
    assert (squared_distances(own, near).diagonal() < squared_distances(own, far).diagonal()).all()


def test_distances_are_exact_however_they_are_batched():
    vectors = learn_whitening([items := clusters(200)[0]], 32).embed(items).astype(np.float32)
    np.testing.assert_array_equal(
        squared_distances(vectors, vectors), cdist(*[vectors[:, 0]] * 2, "sqeuclidean")
    )


def diffused(query, points):
    distances = cdist([query], points, "sqeuclidean")[0].astype(np.float32)
    order = distances.argsort(kind="stable")
    between = cdist(points[order], points[order], "sqeuclidean").astype(np.float32)
    return distances, diffuse(distances[order], between)[order.argsort()]


def test_diffusion_follows_a_chain_past_a_nearer_crowd():
    chain = np.column_stack([np.linspace(0.2, 3, 15), np.zeros(15)])
    crowd = [0, 2.5] + 0.05 * noise(0, 30, 2)
    before, after = diffused([0, 0], np.vstack([chain, crowd]))
    assert before[:15].max() > before[15:].min()
    assert after[:15].max() < after[15:].min()


@given(st.integers(1, 60), st.integers(1, 30), seeds)
def test_diffusion_only_shrinks_keeps_the_nearest_and_ignores_copies(count, copies, seed):
    query, *points = noise(seed, count + 1, 3)
    before, after = diffused(query, np.array(points))
    assert ((after > 0) & (after <= before)).all()
    assert after.argmin() == before.argmin()
    with_copies = diffused(query, np.array(points + points[:1] * copies))[1]
    np.testing.assert_array_equal(with_copies, np.append(after, [after[0]] * copies))


def test_examples_combine():
    wanted, none = np.float32([[0, 1, 1, 9, 2], [4, 1, 9, 9, 2]]), np.empty((0, 5), np.float32)
    np.testing.assert_allclose(combine(wanted, none), [0, 1, 1.8, 9, 2])
    np.testing.assert_allclose(combine(wanted, np.float32([[1, 0.5, 1, 9, 0]])), [0, 17, 3.6, 18, np.inf])
