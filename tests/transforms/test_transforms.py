import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from wavcore import WavdexError
from wavcore.transforms import Subbands, decompose, reconstruct, wavelet_name

sides, seeds = st.integers(8, 45), st.integers(0, 2**32 - 1)


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(float)


def test_nine_seven_known_answer():
    row = [10, 50, 20, 90, 200, 40, 0, 70]
    hl, _, _, ll = decompose(np.array([[row, row]], float), "9/7", 1).bands
    gain = np.sqrt(2)  # of the vertical low-pass on two equal rows
    assert ll[0, 0] / gain == pytest.approx([52.68077467, 45.26936570, 214.90596770, 24.61126299], abs=1e-8)
    assert hl[0, 0] / gain == pytest.approx([35.38354834, -24.03325339, -57.29855915, 77.75439279], abs=1e-8)


@pytest.mark.parametrize(
    ("ours", "theirs", "skip", "gain"), [("9/7", "bior4.4", 2, 1), ("5/3", "bior2.2", 1, 2)]
)
@given(sides, sides, seeds)
def test_lifting_equals_pywavelets(ours, theirs, skip, gain, height, width, seed):
    image = noise(seed, height, width)
    bands = [band[0] for band in decompose(image[None], ours, 2).bands]
    for level in (bands[:3], bands[3:6]):
        low, (horizontal, vertical, diagonal) = pywt.dwt2(image, theirs, "reflect")
        for band, expected in zip(level, (-vertical, -horizontal, gain * diagonal), strict=True):
            np.testing.assert_allclose(band, expected[skip:, skip:][: len(band), : band.shape[1]], atol=1e-7)
        image = low[skip:, skip:][: (len(image) + 1) // 2, : (image.shape[1] + 1) // 2] / gain
    np.testing.assert_allclose(bands[-1], image, atol=1e-7)


def integer_lifting(signal, four_tap):
    """The textbook steps, one sample at a time."""
    x, last = [int(value) for value in signal], len(signal) - 1

    def at(i):
        return x[last - abs(last - abs(i))]

    for i in range(1, last + 1, 2):
        near, far = at(i - 1) + at(i + 1), at(i - 3) + at(i + 3)
        x[i] -= (9 * near - far + 8) // 16 if four_tap else near // 2
    for i in range(0, last + 1, 2):
        x[i] += (at(i - 1) + at(i + 1) + 2) // 4
    return x


@pytest.mark.parametrize("wavelet", ["5/3-int", "4/2-int"])
@given(sides, sides, seeds)
def test_integer_lifting_rounds_as_jpeg_2000_does(wavelet, height, width, seed):
    image = expected = noise(seed, height, width)
    for axis in (1, 0):
        expected = np.apply_along_axis(integer_lifting, axis, expected, wavelet == "4/2-int")
    bands = decompose(image[None].astype(np.float32), wavelet, 1).bands
    for band, (y, x) in zip(bands, [(0, 1), (1, 0), (1, 1), (0, 0)], strict=True):
        np.testing.assert_array_equal(band[0], expected[y::2, x::2])


@pytest.mark.parametrize("wavelet", ["9/7", "5/3", "4/2", "5/3-int", "4/2-int", "db4", "sym5"])
@given(sides, sides, seeds)
def test_reconstruction_is_perfect(wavelet, height, width, seed):
    tiles = noise(seed, 2, height, width)
    rebuilt = reconstruct(decompose(tiles, wavelet, 3), wavelet)
    np.testing.assert_allclose(rebuilt[:, :height, :width], tiles, atol=1e-7)


def test_four_two_cancels_cubics():
    x = np.linspace(-1, 1, 32)
    hl = decompose(np.tile(x**3 - x**2, (1, 8, 1)), "4/2", 1).bands[0]
    assert np.abs(hl[0, :, 1:-2]).max() < 1e-12


@pytest.mark.parametrize(("band", "gain"), [(0, 1.0227), (2, 1.0825), (4, 0.9968), (8, 1.0808), (9, 1.1069)])
def test_synthesis_gains(band, gain):
    subbands = decompose(np.zeros((1, 128, 128)))
    subbands.bands[band][0, 8, 8] = 1
    assert (reconstruct(subbands) ** 2).sum() == pytest.approx(gain, abs=1e-4)


def test_pywavelets_bands_come_in_our_order():
    stripes = np.tile([0.0, 100.0], (1, 16, 8))
    for wavelet in ("9/7", "db2"):
        hl, lh, hh, _ = (np.abs(band).max() for band in decompose(stripes, wavelet, 1).bands)
        assert hl > 50
        assert max(lh, hh) < 1e-9


def test_float32_stays_close_to_float64():
    tiles = noise(0, 1, 256, 256)
    assert np.abs(decompose(tiles.astype(np.float32)).values - decompose(tiles).values).max() < 2e-3


def test_packing_keeps_fourteen_bits_of_each_band():
    subbands = decompose(noise(0, 3, 64, 64).astype(np.float32))
    for band, rounded in zip(subbands.bands, subbands.pack().unpack().bands, strict=True):
        assert np.abs(band - rounded).max() <= np.abs(band).max() / 2**14


def test_packing_is_lossless_for_integer_transforms():
    tiles = noise(0, 2, 50, 37).astype(np.float32)
    np.testing.assert_array_equal(reconstruct(decompose(tiles, "5/3-int").pack().unpack(), "5/3-int"), tiles)


@pytest.mark.parametrize("wavelet", ["9/7", "db4"])
@given(st.floats(0, 1e5))
def test_a_flat_tile_packs_to_exact_zeros(wavelet, level):
    packed = decompose(np.full((1, 64, 64), level, np.float32), wavelet).pack()
    assert not any(band.any() for band in Subbands(packed.codes, packed.shapes).bands[:-1])


def test_names():
    assert wavelet_name("(4,2)") == "4/2"
    assert wavelet_name("DB4") == "db4"
    with pytest.raises(WavdexError, match="9/7"):
        wavelet_name("morl")
