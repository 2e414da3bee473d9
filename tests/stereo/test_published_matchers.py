"""Block matching, its variational refinement, and compensation in subbands."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import optimize

import plain
from scenes import pair, texture
from wavcore.stereo import MATCHERS, block, variational
from wavcore.stereo.compensation import visible_coefficients, warp_subbands
from wavcore.transforms import decompose

every_matcher = pytest.mark.parametrize("match", MATCHERS.values(), ids=MATCHERS)


def window_costs(right, left, u, cost):
    height, width = right.shape
    rows, columns = np.arange(-4, height + 4).clip(0, height - 1), np.arange(-4, width + 4)
    a, b = (
        sliding_window_view(view[rows][:, (columns + shift).clip(0, view.shape[1] - 1)], (9, 9)).reshape(
            height, width, -1
        )
        for view, shift in ((right, 0), (left, u))
    )
    if cost == block.NCC:
        covariance = (a * b).mean(-1) - a.mean(-1) * b.mean(-1)
        return 1 - covariance / np.sqrt(a.var(-1) * b.var(-1) + 1e-6)
    return (np.abs(a - b) ** (1 if cost == block.SAD else 2)).sum(-1)


@pytest.mark.parametrize("cost", [block.SAD, block.SSD, block.NCC])
@pytest.mark.parametrize(("low", "high"), [(-4, 6), (3, 9), (-9, -2)])
def test_block_matching_equals_numpy(cost, low, high):
    right, left = texture(0, (30, 50)).astype(float), texture(1, (30, 57)).astype(float)
    costs = np.array([window_costs(right, left, u, cost) for u in range(low, high + 1)])
    forwards, backwards = block.best_blocks(right, left, low, high, cost)
    np.testing.assert_array_equal(forwards[:, 9:-9], low + costs.argmin(axis=0)[:, 9:-9])
    returning = [each[:, 15 - u : 35 - u] for u, each in enumerate(costs, low)]
    np.testing.assert_array_equal(backwards[:, 15:35], low + np.argmin(returning, axis=0))


@every_matcher
@pytest.mark.parametrize("sign", [1, -1])
def test_a_box_occludes_the_ground_beside_it(match, sign):
    ground, top = texture(0, (160, 320)).astype(float), texture(1, (60, 60)) + 30.0
    right, left = ground.copy(), ground.copy()
    right[50:110, 130:190] = left[50:110, 130 + 12 * sign : 190 + 12 * sign] = top
    found = match(right, left)
    hidden = np.s_[60:100, 194:199] if sign > 0 else np.s_[60:100, 121:126]
    assert found.sign == sign
    assert found.occluded[hidden].mean() > 0.7
    assert found.occluded.mean() < 0.04
    assert np.median(np.abs(found.disparity[hidden])) < 2
    assert np.median(found.disparity[60:100, 140:180]) == pytest.approx(12 * sign, abs=1)


@every_matcher
def test_no_range_is_needed_and_gaps_are_occluded(match):
    left, right, truth = pair(0, (128, 400), shift=-41, relief=2, grain=1.5)
    left = left.astype(float)
    left[:, 200:260] = np.nan
    found = match(right, left)
    assert np.isfinite(found.disparity).all()
    assert np.median(np.abs(found.disparity - truth)[:, 60:]) < 0.5
    assert found.occluded[:, 252:290].mean() > 0.9


def test_refinement_improves_on_whole_pixels():
    left, right, truth = pair(0, (192, 256), relief=2, grain=1.5)
    whole, refined = (
        np.abs(each.match(right, left).disparity - truth)[:, :-12].mean() for each in (block, variational)
    )
    assert refined < 0.9 * whole


def problem(seed, shape):
    rng = np.random.default_rng(seed)
    target = rng.normal(0, 2, shape)
    return target, rng.uniform(50, 400, shape), -2.5, 3.0, 0.5 * variational.total_variation(target)


@given(st.integers(0, 99), st.integers(2, 40), st.integers(2, 40), st.integers(1, 12))
def test_passes_equal_numpy(seed, height, width, passes):
    given = problem(seed, (height, width))
    np.testing.assert_allclose(
        variational.solve(*given, passes)[0], plain.variational(*given, passes), atol=2e-3
    )


def test_the_solver_nears_the_constrained_optimum():
    target, weights, low, high, limit = problem(0, (5, 6))
    best = optimize.minimize(
        lambda u: np.mean(weights.ravel() * (u - target.ravel()) ** 2) / 100,
        target.ravel().clip(low, high),
        method="SLSQP",
        bounds=[(low, high)] * target.size,
        constraints={
            "type": "ineq",
            "fun": lambda u: 1.01 * limit - variational.total_variation(u.reshape(5, 6)),
        },
        options={"maxiter": 500},
    )
    found, passes = variational.solve(target, weights, low, high, limit, 20_000)
    assert passes < 20_000
    assert np.abs(found.ravel() - best.x).mean() < 0.05


@pytest.mark.parametrize(("across", "down"), [(8, 0), (-16, 8)])
def test_warping_subbands_is_exact_for_whole_coefficients(across, down):
    left = texture(0, (200, 203)).astype(np.float32)
    right = np.roll(left, (-down, -across), axis=(0, 1))
    shifts = np.multiply.outer([across, down], np.ones((1, *left.shape)))
    warped = warp_subbands(decompose(left[None]), shifts)
    for found, expected in zip(warped.bands, decompose(right[None]).bands, strict=True):
        middle = np.s_[
            0, len(found[0]) // 3 : -len(found[0]) // 3, found.shape[2] // 3 : -found.shape[2] // 3
        ]
        np.testing.assert_allclose(found[middle], expected[middle], atol=1e-3)


def test_a_coefficient_is_occluded_when_over_half_its_cell_is():
    occluded = np.random.default_rng(0).random((2, 64, 48)) < 0.5
    visible = visible_coefficients(occluded, decompose(np.zeros(occluded.shape)))
    for band, cell in zip(visible.bands, [2, 2, 2, 4, 4, 4, 8, 8, 8, 8], strict=True):
        shares = occluded.reshape(2, 64 // cell, cell, 48 // cell, cell).mean(axis=(2, 4))
        np.testing.assert_array_equal(band, shares <= 0.5)
