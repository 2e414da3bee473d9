import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

from scenes import pair
from wavcore.models import sirv
from wavcore.transforms import Subbands, decompose


def signature(scale, shape, covariance):
    factor = np.linalg.cholesky(covariance)
    return np.array([[[scale, shape, *factor[np.tril_indices(len(factor))]]]])


def covariance_of(row):
    length = int(np.sqrt(2 * (len(row) - 2)))
    factor = np.zeros((length, length))
    factor[np.tril_indices(length)] = row[2:]
    return factor @ factor.T


def gaussian_kl(first, second):
    ratio = np.linalg.solve(second, first)
    return (np.trace(ratio) - np.linalg.slogdet(ratio)[1] - len(ratio)) / 2


def reference_fit(bands, window):
    """Tyler's fixed point in float64, run to convergence, and SciPy's Weibull fit."""
    w = np.hstack([sliding_window_view(b, (window, window)).reshape(-1, window**2) for b in bands]).astype(
        float
    )
    w, scatter = w[w.any(axis=1)], np.eye(w.shape[1])
    for _ in range(60):
        textures = np.einsum("ij,ji->i", w, np.linalg.solve(scatter, w.T)) / len(scatter)
        scatter = (w.T / textures) @ w
        scatter *= len(scatter) / np.trace(scatter)
    shape, _, scale = stats.weibull_min.fit(textures, floc=0)
    return scale, shape, scatter


def assert_fit_matches(row, bands, window):
    scale, shape, scatter = reference_fit(bands, window)
    assert gaussian_kl(covariance_of(row), scatter) < 1e-5
    assert row[:2] == pytest.approx([scale, shape], rel=4e-3)


def test_known_divergence():
    item, query = signature(2, 0.8, [[1.2, 0.5], [0.5, 0.8]]), signature(3, 1.3, [[1, -0.2], [-0.2, 1]])
    assert sirv.divergences(item, query)[0, 0] == pytest.approx(0.5590687679, abs=1e-8)
    query[..., :2] = item[..., :2]
    assert sirv.divergences(item, query)[0, 0] == pytest.approx(0.2966674905, abs=1e-8)


@given(st.integers(1, 9), st.integers(0, 2**32 - 1))
def test_gaussian_part_equals_linear_algebra(length, seed):
    first, second = (x @ x.T for x in np.random.default_rng(seed).normal(size=(2, length, 20)))
    found = sirv.divergences(signature(1, 1, first), signature(1, 1, second))[0, 0]
    assert found == pytest.approx(gaussian_kl(first, second), abs=1e-9)


@pytest.mark.parametrize(("views", "window"), [(2, 1), (2, 2), (2, 3), (1, 2), (1, 1)])
@pytest.mark.parametrize("band", [0, 2, 4, 7])
def test_fit_reaches_the_fixed_point(views, window, band):
    left, right, _ = pair(0, (150, 187), shift=0.3, relief=0.1)
    subbands = [decompose(view[None]) for view in (right, left)][:views]
    row = sirv.fit(*subbands, window=window, estimator="tyler")[0, band]
    assert_fit_matches(row, [each.bands[band][0] for each in subbands], window)


@pytest.mark.parametrize("window", [5, 7])
def test_large_neighbourhoods_reach_it_too(window):
    subbands = [decompose(view[None]) for view in pair(0, (150, 187), shift=0.3, grain=0.5)[:2]]
    row = sirv.fit(*subbands, window=window, estimator="tyler")[0, 1]
    assert_fit_matches(row, [each.bands[1][0] for each in subbands], window)


def test_the_robust_fit_loosens_the_views_and_ignores_what_one_has_clipped():
    own, noise = np.random.default_rng(0).laplace(size=(2, 1, 60, 40)).astype(np.float32)
    other = own + noise / 3
    other[:, :20] = 0
    robust = sirv.fit(*(Subbands.from_bands([band, band]) for band in (own, other)))[0, 0]
    _, _, scatter = reference_fit([own[0, 19:], other[0, 19:]], 2)
    assert gaussian_kl(covariance_of(robust), scatter * np.kron([[1, 0.8], [0.8, 1]], np.ones((4, 4)))) < 1e-5


def test_zero_vectors_are_dropped():
    bands = np.random.default_rng(0).laplace(size=(2, 1, 40, 40)).astype(np.float32)
    bands[:, :, :25] = 0
    row = sirv.fit(*(Subbands.from_bands([band, band]) for band in bands), estimator="tyler")[0, 0]
    assert_fit_matches(row, bands[:, 0], 2)


def test_a_simulated_sirv_is_recovered():
    rng, covariance = np.random.default_rng(0), np.array([[1.2, 0.5], [0.5, 0.8]])
    w = rng.multivariate_normal([0, 0], covariance, (1, 300, 300)) * np.sqrt(
        rng.weibull(0.8, (1, 300, 300, 1))
    )
    row = sirv.fit(
        *(Subbands.from_bands([w[..., i], w[..., i]]) for i in (0, 1)), window=1, estimator="tyler"
    )[0, 0]
    np.testing.assert_allclose(covariance_of(row), covariance, atol=0.02)
    assert row[1] == pytest.approx(0.59, abs=0.01)  # biased low by the chi-square factor


@pytest.mark.parametrize("second", ["same", "scaled", "flat"])
def test_dependent_views_still_give_a_usable_signature(second):
    views = np.stack([pair(seed, (64, 64))[1] for seed in range(6)]).astype(np.float32)
    others = {"same": views, "scaled": 0.7 * views, "flat": 0 * views}[second]
    rows = sirv.fit(decompose(views).pack().unpack(), decompose(others).pack().unpack())
    distances = sirv.divergences(rows, rows)
    assert np.isfinite(distances).all()
    np.testing.assert_allclose(distances.diagonal(), 0, atol=1e-3)
    assert (distances.argmin(axis=1) == np.arange(6)).all()


def test_probabilities_are_those_of_the_fitted_textures():
    left, right, _ = pair(0, shift=0.3)
    subbands = [decompose(view[None]) for view in (right, left)]
    row = sirv.fit(*subbands)[0, 0]
    textures = stats.weibull_min.ppf(
        sirv.probabilities(row, *(each.bands[0][0] for each in subbands)), row[1], 0, row[0]
    )
    shape, _, scale = stats.weibull_min.fit(textures[np.isfinite(textures)], floc=0)
    assert row[:2] == pytest.approx([scale, shape], rel=0.01)
