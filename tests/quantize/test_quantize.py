import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, integrate, optimize, stats

from scenes import texture
from wavcore.models import counts, ggd
from wavcore.quantize import QUANTIZERS, Coded, Encoder, Layer, distribution, entropy, moments, uniform
from wavcore.quantize.allocation import allocate
from wavcore.quantize.bands import Band, Law, entropy_bits, value_of
from wavcore.quantize.schemes import SCHEMES
from wavcore.transforms import decompose, reconstruct, synthesis_gains

every_quantizer = pytest.mark.parametrize("name", QUANTIZERS)
shapes = st.floats(0.4, 3)
COUNTS = np.array([700, 200, 70, 20, 10])


def band(beta=0.8, count=4096, seed=0):
    values = stats.gennorm.rvs(beta, scale=5, size=count, random_state=seed).astype(np.float32)
    return Band.of(values, Law.near(5, beta))


def noise(count=4096):
    return np.random.default_rng(1).random(count, np.float32)


def encoded(tiles, name, rates, wavelet="9/7"):
    layer = Layer(decompose(np.asarray(tiles, np.float32), wavelet), synthesis_gains(wavelet, 3))
    return [coded for (coded,) in Encoder([layer], tiles[0].size).encode(name, rates)]


def test_the_block_dct_is_scipys_regrouped():
    image = texture(0, (32, 48)).astype(float)
    block = fft.dctn(image[8:16, 16:24], norm="ortho")
    bands = [each[0] for each in decompose(image[None], "dct").bands]
    assert [each.shape for each in bands] == [each.shape[1:] for each in decompose(image[None]).bands]
    np.testing.assert_allclose(bands[0][4:8, 8:12], block[:4, 4:])
    np.testing.assert_allclose(bands[4][2:4, 4:6], block[2:4, :2])
    np.testing.assert_allclose([bands[8][1, 2], bands[9][1, 2]], [block[1, 1], block[0, 0]])
    odd = image[None, :29, :43]
    np.testing.assert_allclose(reconstruct(decompose(odd, "dct"), "dct")[:, :29, :43], odd)


def test_synthesis_gains_are_the_known_ones():
    known = [1.0227, 1.0227, 1.0825, 0.9968, 0.9968, 0.9355, 1.0938, 1.0938, 1.0808, 1.1069]
    np.testing.assert_allclose(synthesis_gains("9/7", 3), known, atol=1e-4)
    np.testing.assert_allclose(synthesis_gains("dct", 3), 1)


def test_the_dead_zone_is_twice_as_wide():
    indices = uniform.indices_of(np.float32([-8.5, -4, -3.9, 0, 3.9, 4.1]), 4)
    assert uniform.values_of(indices, 4).tolist() == [-10, -6, 0, 0, 0, 6]


@pytest.mark.parametrize(("name", "tolerance"), [("uq", 1e-3), ("mpq", 1e-3), ("dpq", 0.25)])
@given(shapes)
def test_costs_from_the_histogram_are_those_of_quantizing(name, tolerance, beta):
    coder, own = QUANTIZERS[name], band(beta)
    settings, (bits,), (errors,) = coder.costs([own], 3 * 4096)
    for setting, expected_bits, error in list(zip(settings.tolist(), bits, errors, strict=True))[::-5]:
        indices = coder.encode(own, setting, noise()).astype(np.int16)
        assert entropy_bits(indices) == pytest.approx(expected_bits, rel=tolerance / 3, abs=tolerance * 800)
        if name != "dpq" or beta > 1:  # its error is estimated, as that of a Gaussian
            found = np.square(coder.decode(indices, setting, own.law, noise()) - own.values).sum()
            assert found == pytest.approx(error, rel=tolerance)


@given(st.integers(0, 999), st.floats(0, 1))
def test_allocation_is_affordable_and_near_the_best(seed, share):
    rng = np.random.default_rng(seed)
    bits = np.arange(9.0) * rng.uniform(1, 2, (4, 1))
    errors = rng.uniform(10, 100, (4, 1)) * 0.7 ** np.arange(9)
    budget, rows = share * bits[:, -1].sum(), np.arange(4)
    every = np.array(list(itertools.product(range(9), repeat=4)))
    best = errors[rows, every].sum(axis=1)[bits[rows, every].sum(axis=1) <= budget].min()
    chosen = allocate(bits, errors, budget)
    assert bits[rows, chosen].sum() <= budget + 1e-9
    assert errors[rows, chosen].sum() <= 1.08 * best


def test_moment_preserving_levels_are_the_known_ones():
    levels, shares, thresholds = moments.quadrature(1, 1, 3)
    expected = [-3.4641016151, 0, 3.4641016151, 1 / 12, 5 / 6, 1 / 12, -1.7917594692, 1.7917594692]
    np.testing.assert_allclose([*levels, *shares, *thresholds], expected, atol=1e-8)
    levels, shares, _ = moments.quadrature(2, 0.7, 4)
    np.testing.assert_allclose(
        [*levels[2:], shares[0]], [5.4253440886, 40.2603871024, 0.0030743548], atol=1e-8
    )


@given(shapes, st.integers(1, 16))
def test_they_keep_the_moments_of_the_law(beta, count):
    levels, shares, thresholds = moments.quadrature(1.5, beta, count)
    law = stats.gennorm(beta, scale=1.5)
    for order in range(0, min(2 * count, 10), 2):
        assert shares @ levels**order == pytest.approx(law.moment(order), rel=1e-5)
    np.testing.assert_allclose(law.cdf(thresholds), np.cumsum(shares)[:-1], atol=1e-9)


def test_the_distribution_preserving_map():
    assert distribution.reshaped(np.array(3.0), 8, np.array([2, 0.7])) == pytest.approx(
        2.1385130033, abs=1e-8
    )
    law = stats.gennorm(1.3, scale=2)
    expected = law.ppf(integrate.quad(law.cdf, 4 - 1.5, 4 + 1.5)[0] / 3)
    assert distribution.reshaped(np.array(4.0), 3, np.array([2, 1.3])) == pytest.approx(expected, abs=1e-8)


@every_quantizer
@pytest.mark.parametrize("beta", [0.5, 1, 2])
def test_restored_values_follow_the_law_at_every_setting(name, beta):
    coder, own = QUANTIZERS[name], band(beta, 20_000)
    settings = coder.costs([own], 40_000)[0].tolist()
    for setting in settings[::5] + [32 * 16] * (name != "mpq"):
        indices = coder.encode(own, setting, noise(20_000)).astype(np.int16)
        restored = coder.restore(indices, setting, own.law, noise(20_000))
        restored = (
            restored[np.abs(restored) < value_of(setting)] if name == "uq" and setting < 999 else restored
        )
        original = own.values[indices == 0] if name == "uq" else own.values
        assert stats.ks_2samp(restored, original).statistic < 0.03


def test_laws_from_counts_are_the_known_ones():
    assert 1 / (4 * counts.laplace([COUNTS])[0, 0]) == pytest.approx(0.2964059164, abs=1e-8)
    np.testing.assert_allclose(counts.generalised([COUNTS])[0] * (4, 1), [3.27885476, 0.98158876], atol=1e-6)
    unusable, laplace = counts.generalised([np.array([9]), np.array([90, 10]), COUNTS])[:2]
    assert np.isnan(unusable).all()
    assert laplace.tolist() == pytest.approx([1 / np.log(11), 1])


@given(st.floats(0.4, 1.6), st.floats(2, 8))
def test_the_fit_from_counts_is_as_likely_as_scipys(beta, step):
    tally = np.bincount((np.abs(band(beta).values) / step).astype(int))

    def loss(logs):
        shares = -2 * np.diff(
            stats.gennorm.sf(np.arange(len(tally) + 1), np.exp(logs[1]), scale=np.exp(logs[0]))
        )
        return -tally @ np.log(shares.clip(1e-300))

    best = optimize.minimize(loss, [np.log(5 / step), np.log(beta)], method="Nelder-Mead").fun
    assert loss(np.log(counts.generalised([tally])[0])) < best + 0.01 or len(tally) < 3


@pytest.mark.parametrize("wavelet", ["9/7", "dct", "db4"])
def test_the_uniform_quantizer_meets_its_rate(wavelet):
    tiles, rates = np.array([texture(0, grain=0.6), texture(1, grain=3), texture(2) / 50]), [0.1, 0.5, 1.5, 4]
    errors = []
    for rate, coded in zip(rates, encoded(tiles, "uq", rates, wavelet), strict=True):
        np.testing.assert_allclose(coded.bits() / 128**2, rate, rtol=0.02)
        errors.append(np.square(reconstruct(coded.unpack(), wavelet) - tiles).mean(axis=(1, 2)))
    assert (np.diff(errors, axis=0) < 0).all()


@every_quantizer
def test_a_model_fitted_to_restored_bands_is_near_the_original(name):
    tiles = np.array([texture(seed, grain=0.6 + seed / 4) for seed in range(5)])
    for coded in encoded(tiles, name, [0.1, 1]):
        divergences = ggd.divergences(ggd.fit(coded.restore()), ggd.fit(decompose(tiles)))
        assert divergences.diagonal().max() < 0.1
        assert divergences.argmin(axis=1).tolist() == list(range(5))


@every_quantizer
def test_flat_tiles_and_specks_come_back(name):
    tiles = np.full((2, 64, 64), 77.0)
    tiles[1, 9, 9] = 1e6
    (coded,) = encoded(tiles, name, [0.5])
    np.testing.assert_allclose(reconstruct(coded.unpack())[0], 77, atol=1e-3)
    assert np.isfinite(coded.restore().values).all()


@given(
    st.lists(st.lists(st.integers(-20_000, 20_000) | st.integers(-1, 1), min_size=1), min_size=1, max_size=4)
)
def test_entropy_coding_is_lossless(bands):
    spans = list(itertools.starmap(slice, itertools.pairwise(np.cumsum([0, *map(len, bands)]).tolist())))
    indices = np.concatenate(bands).astype(np.int16)
    np.testing.assert_array_equal(entropy.decode(entropy.encode(indices, spans), spans), indices)


def test_streams_and_dither_decode_as_when_the_format_was_fixed():
    spans, indices = [slice(0, 8), slice(8, 12)], [0, 0, 3, -1, 0, 0, 1, 0, 0, 0, 0, 0]
    assert entropy.decode(np.uint32([738733043, 961159486]), spans).tolist() == indices
    side = np.int16([[[64, 64, 0], [32767, 0, 32]]])
    coded = Coded("dpq", np.int16([indices]), side, np.float32([[5]]), np.array([[2, 4], [2, 2]]))
    np.testing.assert_allclose(coded.unpack().values[0, [0, 2, 9]], [-0.59205, 10.01811, 5.31875], atol=1e-4)


def test_only_common_subbands_count():
    laws = np.float32([[[2, 1], [1, 1]], [[0.5, 1], [np.nan] * 2], [[np.nan] * 2, [1, 1]]])
    distances = SCHEMES["DPE"].distances(laws[:2], laws)
    np.testing.assert_allclose(distances[[1, 2], 0], [1.6137056389, 0], atol=1e-5)
    assert distances[2, 1] > 1e30
    energies = np.array([[0, 10, 5], [2, 30, 5.0]])
    assert SCHEMES["MPQ"].distances(energies, np.array([[3, np.nan, 9]])).tolist() == [[3, 1]]
