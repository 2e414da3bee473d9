from contextlib import suppress

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

from scenes import save, texture
from wavcore.errors import SceneError
from wavcore.gaps import fill_gaps
from wavcore.planes import Box, bounds
from wavcore.rasters.opening import open_views
from wavcore.rasters.radiometry import covering_level
from wavcore.rasters.tiling import BLOCK, blocks

COLOUR = np.stack([texture(seed) for seed in range(3)])
LUMINANCE = np.tensordot([0.299, 0.587, 0.114], COLOUR, 1)


def grey(image, level=255, box=None):
    with open_views([image]) as (view,):
        return view.plane(box or view.box, level).pixels


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
def test_colour_is_read_as_luminance(tmp_path, name):
    np.testing.assert_allclose(grey(save(tmp_path / name, COLOUR)), LUMINANCE, atol=1e-4)


def test_arrays_read_like_files():
    np.testing.assert_allclose(grey(np.moveaxis(COLOUR, 0, 2)), LUMINANCE, atol=1e-4)


def test_a_window_is_that_part(tmp_path):
    window = grey(save(tmp_path / "a.tif", COLOUR), box=Box(10, 20, 30, 40))
    np.testing.assert_allclose(window, LUMINANCE[20:60, 10:40], atol=1e-4)


def test_a_palette_is_expanded(tmp_path):
    with rasterio.open(save(tmp_path / "a.tif", COLOUR[0] % 2), "r+") as file:
        file.write_colormap(1, {0: (255, 0, 0), 1: (0, 0, 255)})
    np.testing.assert_allclose(grey(tmp_path / "a.tif"), np.where(COLOUR[0] % 2, 29.07, 76.245), atol=1e-4)


def test_the_white_level_scales_and_never_clips(tmp_path):
    path = save(tmp_path / "a.tif", np.array([[0, 1023, 4092]], np.uint16))
    np.testing.assert_allclose(grey(path, 1023), [[0, 255, 1020]], rtol=1e-6)


@pytest.mark.parametrize(
    ("peak", "integer", "level"),
    [
        (3041, True, 4095),
        (4095, True, 4095),
        (4096, True, 65535),
        (900, True, 4095),
        (30, True, 255),
        (0.4, False, 1),
        (1.3, False, 1),
        (40, False, 255),
        (255, False, 255),
    ],
)
def test_covering_level(peak, integer, level):
    assert covering_level(peak, integer) == level


def test_a_declared_depth_wins_and_nodata_does_not_count(tmp_path):
    pixels = np.array([[900, 100]], np.uint16)
    declared = save(tmp_path / "a.tif", pixels, nbits=11)
    masked = save(tmp_path / "b.tif", np.where(pixels > 100, pixels, 65535), nodata=65535)
    with open_views([declared, masked]) as views:
        assert [view.white_level() for view in views] == [2047, 4095]


def test_every_kind_of_gap_is_nan(tmp_path):
    hole = np.zeros((128, 128), bool)
    hole[5:20, 30:] = True
    paths = [
        save(tmp_path / "nodata.tif", np.where(hole, 0, COLOUR), nodata=0),
        save(tmp_path / "alpha.png", np.concatenate([COLOUR, [np.uint8(255) * ~hole]])),
        save(tmp_path / "nan.tif", np.where(hole, np.nan, LUMINANCE)),
        save(tmp_path / "huge.tif", np.where(hole, -3.4e38, LUMINANCE).astype(np.float32)),
    ]
    for path in paths:
        np.testing.assert_allclose(grey(path), np.where(hole, np.nan, LUMINANCE), atol=1e-4)


def test_gaps_are_filled_by_mirroring():
    nan = np.nan
    filled = fill_gaps(np.array([[nan] * 5, [nan, nan, 1, 2, 3], [4, 5, 6, 7, nan]], np.float32))
    assert filled.tolist() == [[4, 5, 6, 7, 6], [3, 2, 1, 2, 3], [4, 5, 6, 7, 6]]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
def test_a_truncated_file_names_itself(tmp_path, name):
    path = save(tmp_path / name, COLOUR)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SceneError, match=name):
        grey(path)


@pytest.mark.parametrize("side", [64, 600])  # GDAL takes a small one as one block
@pytest.mark.parametrize("fault", ["cut", "hole", "flipped", "no end"])
def test_a_broken_png_is_refused_or_read_in_full(tmp_path, side, fault):
    pixels = np.random.default_rng(0).integers(256, size=(3, side, side), dtype=np.uint8)
    path = save(tmp_path / "a.png", pixels)
    expected, whole = np.tensordot([0.299, 0.587, 0.114], pixels, 1), path.read_bytes()
    np.testing.assert_allclose(grey(path), expected, atol=1e-3)
    start, rest = whole[: len(whole) // 2], whole[len(whole) // 2 :]
    endings = {
        "cut": b"",
        "hole": bytes(4000) + rest[4000:],
        "flipped": bytes([rest[0] ^ 4]) + rest[1:],
        "no end": rest[:-12],
    }
    path.write_bytes(start + endings[fault])
    with suppress(SceneError):
        np.testing.assert_allclose(grey(path), expected, atol=1e-3)


@given(st.integers(256, 6000), st.integers(256, 6000), st.integers(100, 256))
def test_tiles_cover_a_scene_once_each_in_bounded_blocks(width, height, stride):
    tiled = blocks(width, height, 256, stride)
    tiles = [tile for block in tiled for tile in block]
    xs, ys = sorted({tile.x for tile in tiles}), sorted({tile.y for tile in tiles})
    assert bounds(tiles) == (0, 0, width, height)
    assert len(tiles) == len(set(tiles)) == len(xs) * len(ys)
    assert max(np.diff(xs).max(initial=0), np.diff(ys).max(initial=0)) <= stride
    assert all(max(bounds(block)[2:]) <= BLOCK for block in tiled)
