import numpy as np
import pyrtools
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import plain
from scenes import texture
from wavcore.methods import METHODS
from wavcore.metrics.learning import euclidean_distances, learn_ranges
from wavcore.models import gsp
from wavcore.models.gaussianize import gaussianize
from wavcore.transforms.steerable import build


@pytest.mark.parametrize("orientations", [2, 3, 4, 6])
@pytest.mark.parametrize("shape", [(128, 128), (64, 96)])
def test_the_pyramid_is_that_of_pyrtools(orientations, shape):
    image = texture(0, shape).astype(float)
    theirs = pyrtools.pyramids.SteerablePyramidFreq(image, 3, orientations - 1, is_complex=True).pyr_coeffs
    ours = build(image, 3, orientations)
    for scale in range(3):
        expected = np.array([theirs[scale, k] for k in range(orientations)])
        np.testing.assert_allclose(ours.band(scale), expected, atol=5e-5 * np.abs(expected).max())
    np.testing.assert_allclose(np.fft.ifft2(ours.high).real, theirs["residual_highpass"], atol=2e-3)
    low = theirs["residual_lowpass"]
    np.testing.assert_allclose(np.fft.ifft2(ours.lows[-1]).real, low - low.mean(), atol=1e-4 * low.std())


def test_gaussianizing_gives_the_known_answer():
    mapped = gaussianize(np.array([[[-3.0, 3, 0, 40]]]), np.array([[2, 0.7]]))
    np.testing.assert_allclose(mapped[0, 0, :3], [-0.8033974127, 0.8033974127, 0], rtol=3e-4)


@given(st.floats(0.3, 4), st.floats(1e-3, 1e3))
def test_a_ggd_sample_comes_out_normal(beta, alpha):
    law = stats.gennorm(beta, scale=alpha)
    quantiles = (np.arange(4096) + 0.5) / 4096
    mapped = gaussianize(law.ppf(quantiles).reshape(1, 64, 64))
    np.testing.assert_allclose(mapped.ravel(), stats.norm.ppf(quantiles), rtol=0.005, atol=0.002)


def test_features_are_those_of_pyrtools_and_scipy():
    image = texture(3, (64, 64)).astype(np.float32)
    np.testing.assert_allclose(gsp.features(image, 3), plain.gsp(image, 3), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "count"),
    [("GSP-3", 180), ("GSP-4", 252), ("GSP-5", 330), ("GSP-6", 414), ("PS", 277), ("GG-db4", 24)],
)
@pytest.mark.parametrize("shape", [(128, 128), (67, 81)])
def test_feature_counts_are_those_published(name, count, shape):
    signature = METHODS[name].terms[0].fit(texture(0, shape)[None].astype(np.float32))
    assert signature.size == count
    assert np.isfinite(signature).all()


def test_gaussianizing_discards_contrast_and_the_ablation_keeps_it():
    image = texture(1).astype(np.float32)
    np.testing.assert_allclose(gsp.features(3 * image, 4), gsp.features(image, 4), atol=1e-3)
    np.testing.assert_allclose(
        gsp.features(3 * image, 4, "raw"), 9 * gsp.features(image, 4, "raw"), atol=0.01
    )


def test_portilla_simoncelli_starts_with_the_marginals():
    image = texture(2).astype(np.float32)
    pixels = image.ravel().astype(float)
    shape = [stats.skew(pixels), stats.kurtosis(pixels, fisher=False)]
    expected = [pixels.mean(), pixels.var(), *shape, pixels.min(), pixels.max()]
    np.testing.assert_allclose(gsp.portilla_simoncelli(image)[:6], expected, rtol=1e-4)


def test_db4_is_fitted_to_four_periodized_levels():
    image = texture(4, grain=0.7).astype(np.float32)
    diagonals = [level[2] for level in pywt.wavedec2(image, "db4", "periodization", 4)[:0:-1]]
    expected = [stats.gennorm.fit(band, floc=0)[::-2] for band in diagonals]
    np.testing.assert_allclose(METHODS["GG-db4"].terms[0].fit(image[None])[0, 2::3], expected, rtol=0.01)


def test_ranges_come_from_the_archive_and_do_not_clip_a_query():
    items = np.float32([[[1, 5, 7]], [[3, 5, 3]]])
    metric = learn_ranges([items[:1], items[1:]])
    distances = euclidean_distances(metric.embed(items), metric.embed(np.float32([[[7, 9, 7]]])))
    np.testing.assert_allclose(distances, [[3, 5**0.5]])
