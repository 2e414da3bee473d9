import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

from scenes import load, pair, save, texture
from wavcore import WavdexError
from wavcore.pairs import disparity_map
from wavcore.planes import Plane
from wavcore.rasters import tiling
from wavcore.stereo import Geometry, compensate, lanes, match, measure
from wavcore.stereo.descriptors import FAR, JUMP_X, JUMP_Y, NEAR, SLOPE, describe
from wavcore.stereo.occlusions import UNMATCHED
from wavcore.stereo.sgm import semi_global


@pytest.mark.parametrize("shift", [0, 0.5, -3.3, 41, -90, 170])
def test_range_and_sign_are_found(shift):
    left, right, truth = pair(0, (256, 640), shift, relief=2, grain=1.5)
    seen = np.abs(np.arange(640) + truth - 320) < 312
    error = np.abs(match(right, left).disparity - truth)[seen]
    assert np.median(error) < 0.2
    assert (error > 1).mean() < 0.01


@pytest.mark.parametrize("shift", [-450, 450])
def test_the_stated_limit_is_reached(shift):
    left, right, truth = pair(1, (512, 2048), shift)
    assert np.median(np.abs(match(right, left).disparity - truth)[:, 520:-520]) < 0.2


def test_ties_beyond_the_limit_are_refused():
    left, right, _ = pair(0)
    ties = np.array([[x, 5, x + shift, 5] for x in range(10) for shift in (0, 600)], float)
    with pytest.raises(WavdexError, match="limit of 512"):
        measure(Plane.whole(right), Plane.whole(left), Geometry(ties=ties))


def test_gain_and_offset_do_not_matter():
    left, right, _ = pair(0)
    assert np.abs(match(right, 0.5 * left + 40).disparity - match(right, left).disparity).mean() < 0.02


def test_the_left_view_may_be_wider():
    left, right, truth = pair(2, (192, 512), shift=-20, grain=1.5)
    assert np.median(np.abs(match(right[:, 224:416], left, origin=224).disparity - truth[:, 224:416])) < 0.2


def test_a_real_pair_against_its_ground_truth():
    left, right, truth = data.stereo_motorcycle()
    left, right = (np.fliplr(view.mean(axis=2)) for view in (left, right))
    error = np.abs(np.fliplr(match(left, right).disparity) - truth)[np.isfinite(truth)]
    assert (error > 2).mean() < 0.1


@given(st.integers(32, 90), st.integers(32, 90), st.sampled_from(["flat", "unrelated", "same"]))
def test_any_views_give_a_finite_map(height, width, kind):
    right = texture(0, (height, width)) * (kind != "flat")
    disparity = match(right, texture(1, (height, width)) if kind == "unrelated" else right).disparity
    assert disparity.shape == (height, width)
    assert np.isfinite(disparity).all()
    assert kind != "same" or np.abs(disparity).max() < 0.01


def test_compensation_equals_scipy():
    left = texture(0, (20, 50)).astype(np.float32)
    u = np.random.default_rng(0).uniform(-30, 30, (20, 30)).astype(np.float32)
    y, x = np.indices(u.shape)
    expected = ndimage.map_coordinates(left, [y, 12 + x + u], order=1, mode="mirror")
    np.testing.assert_allclose(compensate(left, u, origin=12), expected, atol=1e-3)


def test_census_counts_the_darker_neighbours():
    image = texture(0, (20, 37)).astype(np.float32)
    census = np.pad(np.ones((5, 3), bool), [(0, 0), (1, 1)])
    census[2] = True
    expected = ndimage.generic_filter(
        image, lambda window: (window < window[8]).sum(), footprint=census, mode="mirror"
    )
    np.testing.assert_array_equal(np.bitwise_count(describe(image)[:, :2]).sum(axis=1), expected)


@numba.njit
def every_lane_operation(a, b, out):
    x, y = lanes.load(a, 0), lanes.load(b, 0)
    results = (
        lanes.add(x, y),
        lanes.subtract(x, y),
        lanes.minimum(x, y),
        lanes.mean(x, y),
        lanes.differing_bits(x, y),
        lanes.distance(x, y),
        lanes.select(x, y, lanes.splat(7)),
        lanes.lane_above(x, lanes.splat(7)),
        lanes.lane_below(x, lanes.splat(7)),
    )
    for row, result in enumerate(results):
        lanes.store(out[row], 0, result)
    return lanes.lowest(x), lanes.cheapest(x)


@given(st.binary(min_size=64, max_size=64))
def test_lanes_equal_numpy(raw):
    a, b = np.frombuffer(raw, np.uint8).reshape(2, 32).copy()
    out, x, y = np.empty((9, 32), np.uint8), a.astype(int), b.astype(int)
    assert every_lane_operation(a, b, out) == (x.min(), 256 * x.min() + x.argmin())
    expected = [x + y, x - y, np.minimum(x, y), (x + y + 1) // 2, np.bitwise_count(a ^ b)]
    expected += [np.abs(x - y), np.where(x > 127, y, 7)]
    np.testing.assert_array_equal(out, np.clip([*expected, [*x[1:], 7], [7, *x[:-1]]], 0, 255))


def plain_sweeps(right, left, lows):
    """The cheapest disparities, one pixel after another in NumPy."""
    (height, width), rights = lows.shape, describe(right, 1).astype(int)
    columns = np.arange(width)[:, None] + lows[..., None] + np.arange(32)
    own = rights[:, :3, 1:-1, None]
    other = np.array([row[:, at.clip(0, width - 1)] for row, at in zip(describe(left), columns, strict=True)])
    bits = sum(np.bitwise_count(own[:, plane] ^ other[:, plane]) for plane in (NEAR, FAR))
    costs = 2 * bits.clip(max=8) + np.abs(own[:, SLOPE] - other[:, SLOPE]).clip(max=14)
    costs[(columns < 0) | (columns >= width)] = 18
    totals = costs.copy()
    for way in (1, -1):
        sent = {}
        for y, x in list(np.ndindex(height, width))[::way]:
            ahead = (y - way, x + way) if 0 <= x + way < width else (y - way, x)
            before = (y, x - way) if 0 <= x - way < width else (y - way, x)
            jumps = (
                rights[y, JUMP_X, x + 1 + (way < 0)],
                rights[min(y + (way < 0), height - 1), JUMP_Y, x + 1],
            )
            along, across, further = (
                np.array([min(sent.get(place, {}).get(lows[y, x] + d, 255), jump) for d in range(32)])
                for place, jump in zip((before, (y - way, x), ahead), np.repeat(jumps, [1, 2]), strict=True)
            )
            heard = (along + (across + further + 1) // 2 + 1) // 2
            cost = costs[y, x] + heard
            reachable = np.minimum(cost, ndimage.minimum_filter1d(cost, 3) + 13) - cost.min()
            sent[y, x] = dict(enumerate(reachable, lows[y, x]))
            totals[y, x] += heard
    return lows + totals.argmin(axis=2)


@pytest.mark.parametrize("shape", [(1, 40), (2, 5), (7, 23), (12, 41)])
def test_the_interleaved_sweeps_equal_plain_ones(shape):
    right, left = (texture(seed, (64, 64))[: shape[0], : shape[1]].astype(np.float32) for seed in (1, 2))
    lows = np.random.default_rng(0).integers(-20, -12, shape, np.int16)
    lows[:, [0, -1]] = -16  # at the sides, a pixel hears from the one above as if their bands were alike
    found = semi_global(right, left, lows, np.zeros(shape, bool))
    matched = found != UNMATCHED
    assert matched.any()
    np.testing.assert_array_equal(found[matched], plain_sweeps(right, left, lows)[matched])


def test_the_disparity_file_is_on_the_left_view_and_has_no_seams(tmp_path, monkeypatch):
    # With the views swapped, the truth is on the left one and changes sign.
    right, left, truth = pair(3, (500, 900), shift=25, relief=3, grain=1.5)
    paths = save(tmp_path / "l.tif", left), save(tmp_path / "r.tif", right)
    disparity_map.write_disparity(*paths, tmp_path / "whole.tif")
    monkeypatch.setattr(tiling, "BLOCK", 256)
    disparity_map.write_disparity(*paths, tmp_path / "blocks.tif")
    whole, blocks = (load(tmp_path / name)[0] for name in ("whole.tif", "blocks.tif"))
    assert np.median(np.abs(whole + truth)) < 0.2
    assert np.percentile(np.abs(whole - blocks)[:, :-40], 90) < 0.1


def test_the_disparity_file_ignores_vertical_error_and_comes_with_its_occlusions(tmp_path):
    right, left, truth = pair(3, (300, 400), shift=25, relief=3, grain=1.5)
    paths = save(tmp_path / "l.tif", left), save(tmp_path / "r.tif", ndimage.shift(right, (2.6, 0)))
    disparity_map.write_disparity(*paths, tmp_path / "d.tif", occlusions=tmp_path / "o.tif")
    assert np.median(np.abs(load(tmp_path / "d.tif") + truth)) < 0.2
    (occluded,) = load(tmp_path / "o.tif")
    assert occluded[:, -12:].mean() > 0.95
    assert occluded[:-4, :-40].mean() < 0.01


def test_the_disparity_file_never_replaces_a_view(tmp_path):
    view = save(tmp_path / "l.tif", texture(0))
    with pytest.raises(WavdexError, match="is an input"):
        disparity_map.write_disparity(view, view, view)
