"""Raw pairs through indexing, queries and `rectify`."""

import numpy as np
import pytest
import rasterio
import zarr
from affine import Affine

from plain import vertical_errors
from satellites import GROUND_HEIGHT, METRES_PER_PIXEL_OF_PARALLAX, ORIGIN, RawPair, terrain
from scenes import load, save
from wavcore import Archive, WavdexError
from wavcore.pairs.disparity_map import write_disparity
from wavcore.pairs.rectified_pair import write_rectified
from wavcore.rasters import tiling


def stored_heights(store):
    """By tile corner, from the format as the manual gives it."""
    heights = {}
    for _, batch in zarr.open_group(store, mode="r")["batches"].groups():
        corners = [tuple(corner) for block in batch.attrs["blocks"] for corner in block["tiles"]]
        for corner, u, matrix in zip(corners, batch["disparity"][:] / 32, batch["maps"][:], strict=True):
            y, x = np.indices(u.shape)
            heights[corner] = np.stack([x, y, u, x * 0 + 1], axis=-1) @ matrix[2]
    return heights


def first(results):
    return results.hits[0].scene, results.hits[0].x, results.hits[0].y


def test_a_raw_pair_is_indexed_and_found_with_no_flag(index, source, store):
    views = RawPair(turn=20, shift=(30, -20)).save(source / "raw")
    RawPair(1, parallax=0).save(source / "other")
    assert index(tile=128).items == 18
    results = Archive(store).query(*views, window=(128, 128, 128, 128))
    assert first(results) == ("raw", 128, 128)
    assert results.hits[0].distance < 1e-3


def test_rectification_never_turns_or_resamples_the_texture(index, source, store):
    pair = RawPair(parallax=50, turn=70)
    pair.save(source / "pair")
    save(source / "alone.tif", pair.right)
    index(tile=128)
    hits = Archive(store).query_tile("alone", 128, 128, k=2, overlapping=True).hits
    assert {(hit.scene, hit.x, hit.y) for hit in hits} == {("alone", 128, 128), ("pair", 128, 128)}
    assert hits[1].distance < 1e-6


@pytest.mark.parametrize("change", [np.rot90, lambda view: view[30:, 17:], lambda view: view[::-1, ::-1]])
def test_a_turned_or_shifted_left_view_leaves_the_signatures_alone(index, source, store, change):
    pair = RawPair(left_shape=(480, 480))
    pair.save(source / "a")
    index(tile=128, methods=["SIRV-RDCL-3N-GG-D-1", "GG-RL-GG-D"])
    for method in ("SIRV-RDCL-3N-GG-D-1", "GG-RL-GG-D"):
        hits = (
            Archive(store)
            .query(change(pair.left), pair.right, window=(128, 128, 128, 128), method=method)
            .hits
        )
        assert hits[0].distance < hits[1].distance / 2


def test_partial_overlap(index, source, store):
    views = RawPair(left_shape=(384, 384), shift=(0, 200)).save(source / "a")
    assert index(tile=128).items == 9
    archive, stereo = Archive(store), "SIRV-RDCL-3N-GG-D-1"
    assert {hit.y for hit in archive.query_tile("a", method=stereo).hits} == {0, 128}
    assert len(archive.query_tile("a", 0, 300, method="GG").hits) == 9
    assert "overlap in part" in archive.query(*views).notes[0]
    with pytest.raises(WavdexError, match="too little"):
        archive.query(*views, window=(10, 250, 128, 128), method=stereo)
    with pytest.raises(WavdexError, match="no left view shows it"):
        archive.query_tile("a", 0, 300, method=stereo)
    assert len(archive.query_tile("a", 0, 300).hits) == 9
    assert "Relief was not compared" in archive.query(*views, window=(10, 250, 128, 128)).notes[0]


@pytest.mark.parametrize("block", [2048, 128], ids=["whole", "in blocks"])
def test_views_that_do_not_overlap_are_refused(index, source, store, tmp_path, monkeypatch, block):
    RawPair().save(source / "good")
    views = [
        save(source / "bad" / f"{side}.tif", terrain(n, (300, 300)).astype("u1"))
        for n, side in enumerate(("left", "right"), 5)
    ]
    monkeypatch.setattr(tiling, "BLOCK", block)
    report = index(tile=128)
    assert (report.scenes, list(report.failed)) == (1, ["bad"])
    assert "do not overlap" in report.failed["bad"]
    for refuser in (Archive(store).query, lambda *views: write_rectified(*views, tmp_path / "out")):
        with pytest.raises(WavdexError, match="do not overlap"):
            refuser(*views)
    assert not (tmp_path / "out").exists()


def test_a_scene_of_nothing_but_calm_water_is_indexed(index, source):
    for seed, side in enumerate(("left", "right")):
        save(
            source / "sea" / f"{side}.tif", np.random.default_rng(seed).normal(40, 2, (200, 200)).astype("u1")
        )
    assert "share no texture" in index().notes["sea"][0]


@pytest.mark.parametrize(
    "views",
    [
        {"parallax": 0, "shift": (10, 2), "left_shape": (700, 1500)},
        {"turn": 12, "shift": (90, -60), "left_shape": (900, 1500)},
    ],
    ids=["rectified", "raw"],
)
def test_a_large_scene_holds_through_drift_and_cloud(index, source, store, tmp_path, monkeypatch, views):
    pair = RawPair(shape=(700, 1500), drift=4, **views)
    pair.right[:400, :520] = 250
    paths = pair.save(source / "a")
    monkeypatch.setattr(tiling, "BLOCK", 384)
    monkeypatch.setattr("wavcore.pairs.windows._LEAST_CONTEXT", 0)
    assert index(tile=128).failed == {}
    heights = stored_heights(store)
    for x, y in [(256, 512), (640, 128), (768, 384), (1152, 256), (1152, 512)]:
        truth = pair.disparity[y : y + 128, x : x + 128]
        assert np.corrcoef(heights[x, y].ravel(), truth.ravel())[0, 1] > 0.8

    write_rectified(*paths, tmp_path / "out")
    errors = vertical_errors(tmp_path / "out/left.tif", tmp_path / "out/right.tif")
    assert len(errors) > 1000
    assert np.percentile(errors, 75) < 0.5
    assert first(Archive(store).query(*paths, window=(768, 384, 128, 128))) == ("a", 768, 384)


@pytest.mark.parametrize("parallax", [80, -100])
@pytest.mark.parametrize("block", [2048, 256], ids=["whole", "in blocks"])
def test_rpcs_give_metres_and_places(index, source, store, monkeypatch, parallax, block):
    pair = RawPair(parallax=parallax, turn=10, tallest=-9)  # pits, which only cameras can tell from towers
    pair.save(source / "a", rpcs=True)
    monkeypatch.setattr(tiling, "BLOCK", block)
    assert index(tile=128).notes == {}
    truth = GROUND_HEIGHT + METRES_PER_PIXEL_OF_PARALLAX * pair.disparity[128:256, 128:256]
    assert np.median(np.abs(stored_heights(store)[128, 128] - truth)) < 0.6

    archive = Archive(store)
    hit = archive.query_tile("a", 128, 128).hits[0]
    pixels = pair.to_right(np.array([[hit.lon, hit.lat], *hit.footprint]), np.full(5, truth.mean()))
    np.testing.assert_allclose(
        pixels, [[191.5] * 2, [127.5] * 2, [127.5, 255.5], [255.5] * 2, [255.5, 127.5]], atol=0.3
    )
    assert archive.info()["resolutions"]["a"] == pytest.approx([0.5, 0.5], rel=0.01)


def test_places_are_triangulated_even_if_no_method_needs_relief(index, source, store):
    pair = RawPair(tallest=2)
    pair.save(source / "a", rpcs=True)
    index(tile=128, methods=["GG"])
    hit = Archive(store).query_tile("a", 128, 128).hits[0]
    np.testing.assert_allclose(
        pair.to_right(np.array([hit.lon, hit.lat]), np.array(GROUND_HEIGHT)), 191.5, atol=1
    )


@pytest.mark.parametrize(
    ("west", "height"), [(-0.05, GROUND_HEIGHT), (3, 200)], ids=["covering", "elsewhere"]
)
def test_a_single_image_takes_its_height_from_a_dem(index, source, store, tmp_path, west, height):
    pair, corner = RawPair(), Affine(0.001, 0, ORIGIN[0] + west, 0, -0.001, ORIGIN[1] + 0.05)
    save(source / "a.tif", pair.right, rpcs=pair.rpcs()[1])
    decimetres = np.full((100, 100), 10 * (GROUND_HEIGHT - 50), "i2")
    with rasterio.open(
        dem := save(tmp_path / "dem.tif", decimetres, crs="EPSG:4326", transform=corner), "r+"
    ) as file:
        file.scales, file.offsets = [0.1], [50]
    with pytest.raises(WavdexError, match="no coordinate system"):
        index(dem=source / "a.tif")
    assert bool(index(tile=128, dem=dem).notes) == (height != GROUND_HEIGHT)
    hit = Archive(store).query_tile("a", 128, 128).hits[0]
    np.testing.assert_allclose(pair.to_right(np.array([hit.lon, hit.lat]), np.array(height)), 191.5, atol=0.1)


def test_a_clouded_view_with_rpcs_gives_flat_relief_and_a_note(index, source, store):
    pair = RawPair()
    pair.left = terrain(9, pair.left.shape).astype("u1")
    pair.save(source / "a", rpcs=True)
    assert "share no texture" in index(tile=128).notes["a"][0]
    assert stored_heights(store)[128, 128].std() < 0.01


def test_rpcs_that_do_not_fit_are_set_aside_with_a_note(index, source, store):
    pair, (left, right) = RawPair(parallax=0, turn=90), RawPair().rpcs()
    save(source / "a/left.tif", pair.left, rpcs=left)
    save(source / "a/right.tif", pair.right, rpcs=right)
    assert "do not fit" in index(tile=128).notes["a"][0]
    assert (
        np.corrcoef(stored_heights(store)[128, 128].ravel(), pair.disparity[128:256, 128:256].ravel())[0, 1]
        > 0.85
    )


def test_an_unused_camera_file_is_named(index, source, store, tmp_path):
    views = RawPair().save(source / "a")
    (source / "a/left.geom").write_text("line_off: 1")
    (note,) = index(tile=128).notes["a"]
    assert "left.geom" in note
    index(tile=128)
    assert Archive(store).info()["notes"] == [{"scene": "a", "note": note}]
    assert Archive(store).query(*views).notes == write_rectified(*views, tmp_path / "out") == [note]


@pytest.mark.parametrize("rpcs", [False, True])
@pytest.mark.parametrize("parallax", [75, -105])
def test_rectified_files_have_level_rows_and_upright_relief(tmp_path, parallax, rpcs):
    views = RawPair(parallax=parallax, turn=-20, shift=(15, 25)).save(tmp_path, rpcs)
    with pytest.raises(WavdexError, match="wavdex rectify"):
        write_disparity(*views, tmp_path / "d.tif")
    write_rectified(*views, tmp_path / "out")
    files = tmp_path / "out/left.tif", tmp_path / "out/right.tif"
    assert np.median(vertical_errors(*files)) < 0.25
    write_disparity(*files, tmp_path / "d.tif")
    low, middle, high = np.nanpercentile(load(tmp_path / "d.tif"), [8, 50, 92])
    assert high - middle > 2 * (middle - low)


def test_rectify_keeps_bands_and_type_and_never_replaces_a_view(tmp_path):
    pair = RawPair()
    views = [
        save(tmp_path / f"{side}.tif", np.multiply.outer([1, 2, 3, 4, 5], getattr(pair, side)).astype("u2"))
        for side in ("left", "right")
    ]
    with pytest.raises(WavdexError, match="is an input"):
        write_rectified(*views, tmp_path)
    write_rectified(*views, tmp_path / "out")
    with rasterio.open(tmp_path / "out/right.tif") as file:
        bands = file.read(masked=True)
    assert (bands.dtype, bands.mask[0, 0, 0]) == (np.uint16, True)
    np.testing.assert_allclose(bands.mean(axis=(1, 2)), pair.right.mean() * np.arange(1, 6), rtol=0.01)
