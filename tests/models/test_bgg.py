import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import gammaln

import plain
from wavcore.models import bgg
from wavcore.studies.goodness import kolmogorov
from wavcore.transforms import Subbands

SCATTER = np.array([[2, 0.6], [0.6, 1]])
seeds = st.integers(0, 2**32 - 1)


def signature(beta, scatter):
    size = np.sqrt(np.linalg.det(scatter))
    return np.array([size * 2 ** (1 / beta), beta, *np.linalg.cholesky(np.divide(scatter, size))[:, 0]])


def sample(beta, count, seed):
    rng = np.random.default_rng(seed)
    radii, angles = (2 * rng.gamma(1 / beta, size=count)) ** (0.5 / beta), rng.uniform(0, 2 * np.pi, count)
    return np.linalg.cholesky(SCATTER) @ (radii * [np.cos(angles), np.sin(angles)])


def fit(*rows, **options):
    bands = [np.float32(row).reshape(1, 1, -1) for row in rows]
    return bgg.fit(*(Subbands.from_bands([band, band[..., :1]]) for band in bands), **options)[0, 0]


def log_density(w, beta, scatter):
    q = np.einsum("ij,ij->j", w, np.linalg.solve(scatter, w))
    return (
        np.log(beta / np.pi)
        - gammaln(1 / beta)
        - np.log(2) / beta
        - np.linalg.slogdet(scatter)[1] / 2
        - q**beta / 2
    )


def kl(item, query):
    return bgg.divergences(item[None, None], query[None, None])[0, 0]


def test_known_divergences():
    first, second = signature(0.6, SCATTER), signature(0.9, [[1, -0.3], [-0.3, 1.5]])
    assert [kl(first, second), kl(second, first)] == pytest.approx([2.8841787675, 0.5951745147], abs=1e-8)


@given(st.floats(0.5, 2), st.floats(0.5, 2), seeds)
def test_divergence_equals_quadrature(beta, other_beta, seed):
    root = np.random.default_rng(seed).normal(size=(2, 6))
    other, logs = root @ root.T / 6, np.linspace(-14, 6, 600)[:, None]
    angles = np.linspace(0, np.pi, 200, endpoint=False)
    w = (np.exp(logs) * np.array([np.cos(angles), np.sin(angles)])[:, None]).reshape(2, -1)
    own, others = (log_density(w, *law).reshape(600, 200) for law in ((beta, SCATTER), (other_beta, other)))
    expected = 2 * np.pi * np.trapezoid((np.exp(own + 2 * logs) * (own - others)).mean(axis=1), logs[:, 0])
    assert kl(signature(beta, SCATTER), signature(other_beta, other)) == pytest.approx(expected, rel=1e-6)


def test_many_queries_get_the_distances_of_the_formula():
    rng = np.random.default_rng(0)
    roots, betas = rng.normal(size=(300, 2, 3)), np.exp(rng.uniform(np.log(0.15), np.log(2), 300))
    scatters = roots @ roots.swapaxes(1, 2)
    laws = np.array([signature(*law) for law in zip(betas, scatters, strict=True)], np.float32)[:, None]
    expected = plain.bgg_kld(betas, scatters)
    uncapped = expected < 1e30
    np.testing.assert_allclose(
        bgg.divergences(laws, laws)[uncapped], expected[uncapped], rtol=1e-4, atol=1e-4
    )


@given(st.floats(0.3, 4), seeds)
def test_moments_equal_numpy(beta, seed):
    w = sample(beta, 3000, seed)
    assert fit(*w) == pytest.approx(signature(*plain.fit_bgg(*w)), rel=2e-4)


@pytest.mark.parametrize("beta", [0.3, 0.6, 1, 4])
def test_ml_is_the_peak_of_the_likelihood(beta):
    w = sample(beta, 4000, 0)

    def law(x):
        root = np.array([[np.exp(x[1]), 0], [x[2], np.exp(x[3])]])
        return np.exp(x[0]), root @ root.T

    best = optimize.minimize(
        lambda x: -log_density(w, *law(x)).mean(), [np.log(beta), 0.3, 0.4, 0], tol=1e-9
    ).x
    assert fit(*w, estimator="ml") == pytest.approx(signature(*law(best)), rel=4e-3)


@pytest.mark.parametrize("estimator", bgg.ESTIMATORS)
def test_occluded_coefficients_are_left_out_unless_all_are(estimator):
    w, visible = sample(0.7, 2000, 0), np.arange(2000) % 3 > 0
    spoilt = np.where(visible, w, 50)
    assert fit(*spoilt, visible, estimator=estimator) == pytest.approx(
        fit(*w[:, visible], estimator=estimator)
    )
    assert fit(*w, 0 * visible, estimator=estimator) == pytest.approx(fit(*w, estimator=estimator))


@pytest.mark.parametrize("estimator", bgg.ESTIMATORS)
@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 0), (1e4, -3e3)])
def test_dependent_views_still_give_a_usable_signature(estimator, gains):
    law = fit(*np.multiply.outer(gains, sample(0.7, 500, 0)[0]), estimator=estimator)
    assert kl(law, law) == pytest.approx(0, abs=1e-6)
    assert 1 < kl(signature(0.7, SCATTER), law) < np.inf


def test_its_own_samples_fit_as_scipy_says():
    probabilities = bgg.probabilities(signature(0.6, SCATTER), *sample(0.6, 5000, 0))
    test = stats.kstest(probabilities, "uniform")
    assert kolmogorov(probabilities) == pytest.approx(test.statistic)
    assert test.pvalue > 0.05
