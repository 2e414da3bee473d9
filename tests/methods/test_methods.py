"""One behavioural check for every row of the table."""

import numpy as np
import pytest

from scenes import WAVELET_METHODS, pair
from wavcore import WavdexError
from wavcore.methods import METHODS, method_named
from wavcore.stereo.compensation import visible_coefficients
from wavcore.transforms import decompose
from wavcore.transforms.downsampling import downsample

VARIANTS = [
    "GG+entropy",
    "GSP-3+raw",
    "GG-RL+laplace+reverse",
    "GG-RDCL+subband+moments",
    "BGG-RDCL-2+ml",
    "SIRV-RDCL-3N-1+tyler+symmetric",
]
NAMES = [*WAVELET_METHODS, *VARIANTS]
every_method = pytest.mark.parametrize("method", [method_named(name) for name in NAMES], ids=NAMES)
SHAPE = (160, 160)


def signatures(method, scenes):
    left, right, disparity = (np.stack(planes).astype(np.float32) for planes in zip(*scenes, strict=True))
    planes = {"right": right, "left": left, "compensated": left, "warped": left, "disparity": disparity}
    views = {name: decompose(plane).pack().unpack() for name, plane in planes.items()}
    views["visible"] = visible_coefficients(np.indices(right.shape)[2] < 20, views["right"])
    planes["colour"] = downsample(np.stack([right / 10, np.roll(right, 2, axis=1) / -8], axis=1))
    fitted = {}
    for term in method.terms:
        first, *others = ((planes if term.of_pixels else views)[view] for view in term.views)
        fitted[term] = term.fit(term.prepare(first) if term.prepare else first, *others)
    return {
        term.name: term.learn([rows]).embed(rows).astype(np.float32) if term.learn else rows
        for term, rows in fitted.items()
    }


@every_method
def test_like_textures_are_nearest(method):
    shape = (256, 256) if method.blocks else SHAPE  # wavcov-ri starts at half size
    items = signatures(
        method, [pair(seed, shape, shift=0, relief=0.2, grain=0.6 + seed // 2) for seed in range(6)]
    )
    distances = method.distances(items, items)
    np.testing.assert_allclose(distances.diagonal(), 0, atol=1e-3)
    assert (distances >= 0).all()
    assert distances.argsort(axis=1)[:, 1].tolist() == [1, 0, 3, 2, 5, 4]


@every_method
@pytest.mark.parametrize("queries", [slice(1), slice(None)], ids=["one", "all"])
def test_flat_and_nearly_flat_tiles_are_finite_and_far(method, queries):
    flat = np.full(SHAPE, 77.0)
    speck = flat.copy()
    speck[60, 60] = 78
    scenes = [pair(seed, SHAPE, grain=0.6 + seed / 5) for seed in range(5)]
    items = signatures(method, [*scenes, (flat, flat, 0 * flat), (speck, speck, 0 * flat)])
    distances = method.distances(items, {name: rows[queries] for name, rows in items.items()})
    assert np.isfinite(distances).all()
    assert (distances.argsort(axis=1)[:5, :3] < 5).all()


def test_weights_are_those_published():
    scenes = [pair(0), pair(1, grain=2)]
    swapped = [(right, left, u) for left, right, u in scenes]

    def distance(name, scenes):
        items = signatures(method_named(name), scenes)
        return method_named(name).distances(items, items)[0, 1]

    both = distance("GG-RL", scenes)
    relief = distance("SIRV-RDCL-3N-GG-D-1", scenes) - distance("SIRV-RDCL-3N-1", scenes)
    assert both == pytest.approx(distance("GG", scenes) + distance("GG", swapped))
    assert distance("GG-RL-GG-D", scenes) == pytest.approx((both + relief) / 3, rel=1e-5)
    weighted = distance("GG-RL-GG-D+weights=2,0,0.5", scenes)
    assert weighted == pytest.approx(2 * distance("GG", scenes) + relief / 2, rel=1e-5)
    assert distance("BGG-RL-GG-D", scenes) == pytest.approx(distance("BGG-RL", scenes) + relief, rel=1e-5)


@pytest.mark.parametrize("name", ["GG", "BGG-RL", "SIRV-RDCL-3N-GG-D-1"])
@pytest.mark.parametrize("count", [1, 6])
def test_directions(name, count):
    items = signatures(METHODS[name], [pair(seed, grain=0.6 + seed / 5) for seed in range(6)])
    forward, queries = (
        METHODS[name].distances(items, items),
        {term: rows[:count] for term, rows in items.items()},
    )
    for direction, expected in (("reverse", forward.T), ("symmetric", forward + forward.T)):
        found = method_named(f"{name}+{direction}").distances(items, queries)
        np.testing.assert_allclose(found, expected[:count], rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("gg-rdcl + Symmetric+MOMENTS+subband", "GG-RDCL+subband+moments+symmetric"),
        ("GG-RDCL+pixel+ml+forward+weights=1,1.0", "GG-RDCL"),
        ("BGG-RL-GG-D+ml+weights=1, .50", "BGG-RL-GG-D+ml+weights=1,0.5"),
    ],
)
def test_a_variant_has_one_spelling(typed, name):
    assert method_named(typed).name == name
    assert method_named(name) == method_named(typed)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("GG+sideways", "no variant called"),
        ("GG+subband", "no part"),
        ("wavcov+subband", "no part"),
        ("GSP-3+reverse", "either direction"),
        ("BGG-RL+entropy", "no part"),
        ("GG+ml+moments", "estimator twice"),
        ("GG-RL+weights=1", "gg-right, gg-left"),
        ("GG-RL+weights=0,0", "not all 0"),
        ("GG-RL+weights=1,nan", "from 0 to 100"),
        ("GG-RL+weights=a,b", "from 0 to 100"),
    ],
)
def test_a_wrong_variant_is_explained(name, cause):
    with pytest.raises(WavdexError, match=cause):
        method_named(name)


def test_names_take_any_case_and_a_wrong_one_lists_the_rest():
    assert method_named("gg-rl").name == "GG-RL"
    with pytest.raises(WavdexError, match="SIRV-RDCL-3N-1"):
        method_named("SIRV")
