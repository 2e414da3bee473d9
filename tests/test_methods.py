"""One behavioural check for every row of the table."""

import numpy as np
import pytest

from scenes import pair
from wavcore import WavdexError
from wavcore.methods import METHODS, method_named
from wavcore.transforms import decompose

every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def signatures(method, scenes):
    left, right, disparity = (np.stack(planes).astype(np.float32) for planes in zip(*scenes, strict=True))
    planes = {"right": right, "left": left, "compensated": left, "disparity": disparity}
    views = {name: decompose(plane).pack().unpack() for name, plane in planes.items()}
    return {term.name: term.fit(*(views[view] for view in term.views)) for term in method.weights}


@every_method
def test_like_textures_are_nearest(method):
    items = signatures(method, [pair(seed, shift=0, relief=0.2, grain=0.6 + seed // 2) for seed in range(6)])
    distances = method.distances(items, items)
    np.testing.assert_allclose(distances.diagonal(), 0, atol=1e-3)
    assert (distances >= 0).all()
    assert distances.argsort(axis=1)[:, 1].tolist() == [1, 0, 3, 2, 5, 4]


@every_method
@pytest.mark.parametrize("queries", [slice(1), slice(None)], ids=["one", "all"])
def test_flat_and_nearly_flat_tiles_are_finite_and_far(method, queries):
    flat = np.full((128, 128), 77.0)
    speck = flat.copy()
    speck[60, 60] = 78
    scenes = [pair(seed, grain=0.6 + seed / 5) for seed in range(5)]
    items = signatures(method, [*scenes, (flat, flat, 0 * flat), (speck, speck, 0 * flat)])
    distances = method.distances(items, {name: rows[queries] for name, rows in items.items()})
    assert np.isfinite(distances).all()
    assert (distances.argsort(axis=1)[:5, :3] < 5).all()


def test_weights_are_those_published():
    scenes = [pair(0), pair(1, grain=2)]
    swapped = [(right, left, u) for left, right, u in scenes]

    def distance(name, scenes):
        items = signatures(METHODS[name], scenes)
        return METHODS[name].distances(items, items)[0, 1]

    both = distance("GG-RL", scenes)
    relief = distance("SIRV-RDCL-3N-GG-D-1", scenes) - distance("SIRV-RDCL-3N-1", scenes)
    assert both == pytest.approx(distance("GG", scenes) + distance("GG", swapped))
    assert distance("GG-RL-GG-D", scenes) == pytest.approx((both + relief) / 3, rel=1e-5)


def test_names_take_any_case_and_a_wrong_one_lists_the_rest():
    assert method_named("gg-rl").name == "GG-RL"
    with pytest.raises(WavdexError, match="SIRV-RDCL-3N-1"):
        method_named("SIRV")
