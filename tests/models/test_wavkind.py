"""The parts of wavkind, against symmetries and direct sums."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, ndimage

from scenes import texture
from wavcore.models import colours, layout, modes, order, parts
from wavcore.models.fields import SPINS, Fields, coarse_fields, fine_fields
from wavcore.transforms.downsampling import downsample


def ground(seed, side=256):
    """With edges in one direction, so that turning it matters."""
    rng = np.random.default_rng(seed)
    stripes = ndimage.gaussian_filter(rng.normal(size=(side, side)), (12, 1.5))
    return (texture(seed, (side, side), 2.0) + 25 * stripes / stripes.std()).astype(np.float32)


def blocks(grey):
    fine, coarse = fine_fields(grey), coarse_fields(grey)
    differences = downsample(np.stack([grey / 9, (grey - 128) ** 2 / 200]))
    return [
        modes.texture(fine),
        modes.texture(coarse),
        order.order(fine),
        colours.colour(coarse, differences),
    ]


@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.transpose])
def test_quarter_turns_and_mirrors_change_nothing(move):
    grey = ground(0)
    for moved, own in zip(blocks(np.ascontiguousarray(move(grey))), blocks(grey), strict=True):
        np.testing.assert_allclose(moved, own, atol=0.02)


def test_any_turn_changes_less_than_other_ground_does():
    wide = ground(1, 384)
    own, turned, other = (
        modes.texture(fine_fields(np.ascontiguousarray(each[64:320, 64:320])))
        for each in (
            wide,
            ndimage.rotate(wide, 30, reshape=False),
            texture(1, (384, 384), 2.0).astype(np.float32),
        )
    )
    assert np.linalg.norm(turned - own) < 0.6 * np.linalg.norm(other - own)


@pytest.mark.parametrize("spin", range(len(SPINS)))
@pytest.mark.parametrize("across", [False, True])
def test_a_wave_of_one_spin_is_purely_along_or_across(spin, across):
    y, x = np.indices((64, 64))
    wave = np.cos(2 * np.pi * (6 * x + 4 * y) / 64) * np.exp(1j * SPINS[spin] * np.arctan2(4, 6)) * 1j**across
    spins = np.zeros((len(SPINS), 2, 64, 64), np.float32)
    spins[spin] = wave.real, wave.imag
    features = modes.texture(Fields(np.zeros((16, 64, 64), np.float32), spins))
    powers = []
    for rows, size in ((features[: 3 * 231], 21), (features[3 * 231 : 3 * 246], 5)):
        logs = np.zeros((3, size, size))
        logs[:, *np.tril_indices(size)] = rows.reshape(3, -1)
        powers.append(sum(np.trace(linalg.expm(each) - 0.012 * np.eye(size)) for each in logs))
    # A cosine has a power of 1/2. Half the waves are summed, and the taper keeps 7/8 each way.
    assert powers[across] == pytest.approx(0.25 * (7 / 8) ** 2, rel=0.12)
    assert powers[not across] < 0.02


@given(st.integers(16, 90), st.integers(16, 90), st.booleans())
def test_any_shape_gives_finite_signatures_of_one_size(height, width, flat):
    grey = np.full((height, width), 128, np.float32) if flat else ground(height, 96)[:height, :width].copy()
    found = [*blocks(grey), parts.parts(fine_fields(grey)), layout.layout(grey)]
    assert [each.size for each in found] == [757, 757, 96, 34, 49 * 42, 512]
    assert all(np.isfinite(each).all() for each in found)


def test_a_part_is_nearest_to_its_own_tile_at_any_contrast():
    tiles = np.array([parts.parts(fine_fields(ground(seed))) for seed in range(6)], np.float32)
    chip = parts.parts(fine_fields(np.rot90(ground(4)[96:160, 32:96] * 1.3 - 38).copy()), (1, 1))
    assert parts.PartMetric(tiles).distances(tiles, chip).argmin() == 4


@pytest.mark.parametrize(("angle", "zoom"), [(0, 1), (33, 1), (-100, 1), (0, 0.7), (0, 1.4)])
def test_a_layout_knows_its_own_ground_alone(angle, zoom):
    wide = [texture(seed, (512, 512), 2.0).astype(np.float32) for seed in range(5)]
    layouts = np.array([layout.layout(each[100:356, 150:406]) for each in wide])
    moved = ndimage.zoom(ndimage.rotate(wide[3], angle, reshape=False, order=1), zoom, order=1)
    query = moved[len(moved) // 2 - 128 :, len(moved) // 2 - 128 :][:256, :256].copy()
    poses = layout.UPRIGHT if (angle, zoom) == (0, 1) else layout.OTHER_POSES
    assert (layout.evidence(layouts, query, 256, poses) > 0).tolist() == [False, False, False, True, False]
