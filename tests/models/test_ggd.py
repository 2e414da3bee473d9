import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats
from scipy.special import gammaln

import baseline
from wavcore.models import ggd, weibull
from wavcore.transforms import Subbands

scales, seeds = st.floats(0.01, 100), st.integers(0, 2**32 - 1)


def fit(samples, **options):
    band = np.reshape(samples, (1, 1, -1)).astype(np.float32)
    return ggd.fit(Subbands.from_bands([band, band[..., :1]]), **options)[0, 0]


def exact_ml(samples):
    """By searching the profile likelihood, which shares nothing with Newton's method on the score."""
    size = np.abs(samples).astype(float)

    def alpha(beta):
        return (beta * np.mean(size**beta)) ** (1 / beta)

    def cost(beta):
        return np.log(alpha(beta) / beta) + gammaln(1 / beta) + 1 / beta

    beta = optimize.minimize_scalar(cost, bounds=(0.1, 10), options={"xatol": 1e-8}).x
    return alpha(beta), beta


def kl(model, item, query):
    return model.divergences(np.array([[item]], float), np.array([[query]], float))[0, 0]


@given(scales, st.floats(0.2, 3), st.sampled_from([256, 1024, 4096, 16384]), seeds)
def test_fit_is_maximum_likelihood(alpha, beta, size, seed):
    samples = stats.gennorm.rvs(beta, scale=alpha, size=size, random_state=seed)
    assert fit(samples) == pytest.approx(exact_ml(samples), rel=1e-3)


def test_fit_agrees_with_scipy():
    samples = stats.gennorm.rvs(0.7, scale=2, size=4096, random_state=1)
    beta, _, alpha = stats.gennorm.fit(samples, floc=0)
    assert fit(samples) == pytest.approx([alpha, beta], rel=1e-3)


def test_integer_samples_are_not_biased_by_the_histogram():
    samples = np.ceil(np.abs(stats.gennorm.rvs(1.2, scale=4, size=4096, random_state=2)))
    assert fit(samples) == pytest.approx(exact_ml(samples), rel=1e-4)


@given(scales, st.floats(0.3, 3), seeds)
def test_the_moment_estimate_has_the_samples_moments(alpha, beta, seed):
    samples = stats.gennorm.rvs(beta, scale=alpha, size=4096, random_state=seed)
    scale, shape = fit(samples, estimator="moments").astype(float)
    moments = [scale**n * np.exp(gammaln((n + 1) / shape) - gammaln(1 / shape)) for n in (1, 2)]
    assert moments == pytest.approx([np.abs(samples).mean(), np.mean(samples**2)], rel=1e-4)


@pytest.mark.parametrize(("beta", "expected"), [(0.6, 0.6), (1, 1), (1.4, 1.4), (3, 1.44)])
def test_the_entropy_estimate_holds_up_to_the_gaussian(beta, expected):
    samples = stats.gennorm.rvs(beta, scale=3, size=400_000, random_state=0)
    scale, shape = fit(samples, estimator="entropy").astype(float)
    assert shape == pytest.approx(expected, rel=0.03)
    assert stats.gennorm.var(shape, scale=scale) == pytest.approx(np.mean(samples**2), rel=1e-4)


def test_the_laplace_estimate_is_scipys():
    samples = stats.laplace.rvs(scale=3, size=1000, random_state=0)
    assert fit(samples, estimator="laplace") == pytest.approx([stats.laplace.fit(samples, floc=0)[1], 1])


def test_probabilities_are_scipys():
    x = np.linspace(-9, 9, 19)
    np.testing.assert_allclose(ggd.probabilities(np.array([2, 0.7]), x), stats.gennorm.cdf(x, 0.7, scale=2))


@pytest.mark.parametrize("estimator", ggd.ESTIMATORS)
@pytest.mark.parametrize("level", [0, 1e-8])
def test_a_flat_band_gets_a_narrow_gaussian(level, estimator):
    assert fit(np.full(64, level), estimator=estimator) == pytest.approx([1e-6, 2])


def test_beta_stops_at_its_bounds():
    samples = stats.gennorm.rvs(0.6, size=1000, random_state=0)
    assert fit(np.sign(samples))[1] == pytest.approx(10, rel=1e-3)
    assert fit(np.concatenate([samples, np.zeros(1000)]))[1] == pytest.approx(0.1, rel=1e-3)


def test_a_floor_makes_zeros_harmless():
    samples = np.concatenate([stats.gennorm.rvs(0.6, size=1000, random_state=0), np.zeros(1000)])
    assert fit(samples, floor=0.01) == pytest.approx(exact_ml(np.maximum(abs(samples), 0.01)), rel=0.02)


@pytest.mark.parametrize(
    ("model", "item", "query", "expected"),
    [
        (ggd, (1, 0.7), (2, 1.5), 0.3625043518),
        (ggd, (2, 1.5), (1, 0.7), 0.1044137817),
        (ggd, (1 / 0.5, 1), (1 / 2, 1), 1.6137056389),  # Laplace laws
        (weibull, (2, 0.8), (3, 1.3), 0.2624012773),
        (weibull, (3, 1.3), (2, 0.8), 0.1775302662),
    ],
)
def test_known_divergences(model, item, query, expected):
    assert kl(model, item, query) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("model", "law", "sides"), [(ggd, stats.gennorm, 2), (weibull, stats.weibull_min, 1)]
)
@given(st.tuples(*[st.floats(0.6, 2.5)] * 4))
def test_divergence_equals_quadrature(model, law, sides, values):
    def integrand(t):
        item, query = (law.logpdf(np.exp(t), shape, scale=scale) for scale, shape in (values[:2], values[2:]))
        return np.exp(item + t) * (item - query)

    logs = np.linspace(-45, 9, 4001)
    expected = sides * integrate.trapezoid(integrand(logs), logs)
    assert kl(model, values[:2], values[2:]) == pytest.approx(expected, rel=1e-7, abs=1e-8)


@pytest.mark.parametrize(("model", "low", "high"), [(ggd, 0.1, 10), (weibull, 0.05, 20)])
def test_many_queries_get_the_distances_of_one(model, low, high):
    rng = np.random.default_rng(0)
    shapes = np.exp(rng.uniform(np.log(low), np.log(high), (700, 1)))
    shapes[:2, 0] = low, high
    laws = np.stack([np.exp(rng.normal(size=shapes.shape)), shapes], axis=2).astype(np.float32)
    exact = np.concatenate([model.divergences(laws, laws[i : i + 1]) for i in range(60)])
    np.testing.assert_allclose(model.divergences(laws, laws[:60]), exact, rtol=1e-4, atol=1e-4)


@given(seeds, st.floats(-4, 3), st.floats(0.3, 3), st.sampled_from([0.003, 0.03, 0.1, 0.5]))
def test_all_pairs_are_within_a_ten_thousandth_however_near(seed, log_scale, shape, spread):
    noise = np.random.default_rng(seed).normal(0, spread, (60, 9, 2))
    laws = (np.exp(noise * [1, 0.3]) * [np.exp(log_scale), shape]).astype(np.float32)
    expected = sum(map(baseline.ggd_kld, *laws.T.astype(float), strict=True))
    np.testing.assert_allclose(ggd.divergences(laws, laws), expected, rtol=1e-4, atol=1e-12)
