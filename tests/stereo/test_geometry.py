"""From two arrays to relief, however the views lie."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from satellites import RawPair, terrain
from wavcore.planes import Box, Plane, mapped
from wavcore.stereo import Geometry, measure, register
from wavcore.stereo.relief import Relief

TILE = Box(96, 96, 192, 192)


def planes(*views):
    return [Plane.whole(np.asarray(view, np.float32)) for view in views]


def across_errors(geometry, pair):
    """How far each true match lies from the line on which it is sought."""
    y, x = np.mgrid[: pair.shape[0] : 8, : pair.shape[1] : 8]
    rights, lefts = np.stack([x, y], axis=-1), pair.matches[y, x]
    along = (mapped(np.linalg.inv(geometry.affine), lefts) - rights) @ geometry.along
    errors = np.linalg.norm(geometry.to_left(rights + along[..., None] * geometry.along) - lefts, axis=-1)
    return errors[Plane.whole(pair.left).box.holds(lefts)]


def relief_of(left, right, tile=TILE):
    views = planes(right, left)
    geometry = register(*views, Geometry())
    return Relief.cut(measure(*views, geometry), *views, geometry, [tile])


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@settings(max_examples=12)
@given(
    st.integers(-90, 90),
    st.sampled_from([0, 4, 30, 90, 180, -125]),
    st.integers(-150, 150),
    st.integers(0, 9),
)
def test_any_parallax_turn_and_shift_is_found(parallax, turn, shift, seed):
    pair = RawPair(seed, parallax=parallax, turn=turn, shift=(shift, -shift / 2))
    errors = across_errors(register(*planes(pair.right, pair.left), Geometry()), pair)
    assert np.median(errors) < 0.25


def test_a_rectified_pair_keeps_its_rows_and_loses_its_vertical_error():
    pair = RawPair(shape=(640, 640), left_shape=(640, 640), parallax=0, turn=0.4, shift=(20, 2.6), drift=1.5)
    geometry = register(*planes(pair.right, pair.left), Geometry())
    assert geometry.follows_rows
    assert np.percentile(across_errors(geometry, pair), 90) < 0.25


@pytest.mark.parametrize("side", [64, 200, 500])
def test_unrelated_views_have_no_geometry(side):
    assert register(*planes(terrain(0, (side, side)), terrain(1, (side, side))), Geometry()) is None


def test_enlarged_views_are_not_matched_by_chance():
    views = [ndimage.zoom(terrain(seed, (150, 150)), 8) for seed in range(2)]
    assert register(*planes(*views), Geometry()) is None
    assert register(*planes(views[0], views[0][30:, 50:]), Geometry()).affine[:2, 2] == pytest.approx(
        [-50, -30], abs=0.3
    )


@pytest.mark.parametrize(
    "views",
    [
        {"parallax": 0},
        {"parallax": 180},
        {"parallax": 0, "shift": (-45, 31)},
        {"parallax": 90},
        {"parallax": -100, "turn": 25},
        {"parallax": 40, "turn": 180, "shift": (30, 0)},
    ],
    ids=str,
)
def test_relief_is_the_same_and_upright_however_the_left_view_lies(views):
    pair = RawPair(**views)
    relief, truth = relief_of(pair.left, pair.right), Plane.whole(pair.disparity).cut(TILE)
    (heights,) = relief.heights()
    assert likeness(heights, truth) > 0.9
    assert heights.std() == pytest.approx(truth.std(), rel=0.2)
    assert abs(np.median(relief.disparity)) < 32
    compensated = relief.compensated(*planes(pair.left))
    assert likeness(compensated, Plane.whole(pair.right).cut(TILE)) > 0.9


@pytest.mark.parametrize("parallax", [0, 70])
def test_swapped_views_still_have_buildings_that_stand_up(parallax):
    pair = RawPair(left_shape=(384, 384), parallax=parallax, tallest=6)
    assert likeness(relief_of(pair.right, pair.left).heights(), Plane.whole(pair.disparity).cut(TILE)) > 0.75


def test_the_stored_map_leads_to_the_true_match():
    pair = RawPair(parallax=-60, turn=15)
    relief, (y, x) = relief_of(pair.left, pair.right), np.indices(TILE[2:])
    found = np.stack([x, y, relief.disparity[0] / 32, x * 0 + 1], axis=-1) @ relief.maps[0, :2].T
    assert np.median(np.linalg.norm(found - pair.matches[96:288, 96:288], axis=-1)) < 0.25


def test_a_tile_beyond_the_overlap_has_no_stereo():
    pair = RawPair(left_shape=(384, 384), shift=(0, 200))
    seen = [
        Relief.seen(relief_of(pair.left, pair.right, Box(128, y, 128, 128)).maps)[0] for y in (0, 128, 256)
    ]
    assert seen == [True, True, False]


def test_resampling_equals_scipy():
    image = terrain(0, (90, 130)).astype(np.float32)
    affine = np.array([[0.9, 0.2, 3], [-0.3, 1.1, 25], [0, 0, 1]])
    found = Plane(Box(7, 5, 130, 90), image).resample(
        Box(-4, 2, 150, 70), lambda points: mapped(affine, points)
    )
    y, x = np.mgrid[2:72, -4:146]
    source = mapped(affine, np.stack([x, y], axis=-1)) - (7, 5)
    expected = ndimage.map_coordinates(image, np.moveaxis(source, -1, 0)[::-1], order=1, mode="nearest")
    inside = Box(0, 0, 130, 90).holds(source)
    assert (np.isnan(found) == inside).mean() < 0.002
    np.testing.assert_allclose(found[inside & ~np.isnan(found)], expected[inside & ~np.isnan(found)], atol=1)
