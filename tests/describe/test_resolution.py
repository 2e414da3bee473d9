"""Scenes on a map: their places, and one ground resolution."""

import numpy as np
import pytest
from affine import Affine
from rasterio.warp import transform

from satellites import RawPair, terrain
from scenes import save
from wavcore import Archive, WavdexError
from wavcore.rasters.opening import open_views

UTM = "EPSG:32631"


def on_map(path, pixels, metres, east=500_000):
    return save(path, pixels, crs=UTM, transform=Affine(metres, 0, east, 0, -metres, 4_000_000))


def coarser(pixels, factor):
    height, width = pixels.shape
    return pixels.reshape(height // factor, factor, width // factor, factor).mean(axis=(1, 3)).astype("f4")


@pytest.fixture
def ground():
    return terrain(0, (512, 512)).astype("f4")


def test_a_hit_has_its_longitude_and_latitude(index, source, store, ground):
    on_map(source / "a.tif", ground, 2)
    save(source / "b.tif", ground)
    index(tile=128)
    hits = {hit.scene: hit for hit in Archive(store).query_tile("a", 300, 130, k=2, overlapping=True).hits}
    east, north = transform(
        "EPSG:4326", UTM, *np.transpose([[hits["a"].lon, hits["a"].lat], hits["a"].footprint[0]])
    )
    np.testing.assert_allclose([east, north], [[500_640, 500_512], [3_999_616, 3_999_744]], atol=0.01, rtol=0)
    assert (hits["b"].lon, hits["b"].footprint) == (None, None)


@pytest.mark.parametrize(
    ("crs", "matrix", "metres"),
    [
        (UTM, Affine(0, 3, 500_000, 3, 0, 4e6), [3, 3]),
        ("EPSG:4326", Affine(1e-4, 0, 179.9999, 0, -1e-4, 60), [5.56, 11.12]),
        ("EPSG:3857", Affine(10, 0, 0, 0, -10, 8_399_738), [5, 5]),
        ("EPSG:2263", Affine(1, 0, 1e6, 0, -1, 2e5), [0.3048, 0.3048]),
        ("ESRI:104905", Affine(1e-4, 0, 10, 0, -1e-4, 10), None),
        (UTM, Affine.identity(), None),
    ],
    ids=["turned", "degrees", "mercator", "feet", "mars", "no transform"],
)
def test_resolution_is_measured_on_the_ground(tmp_path, crs, matrix, metres):
    with open_views([save(tmp_path / "a.tif", np.zeros((2, 2), "u1"), crs=crs, transform=matrix)]) as (view,):
        assert view.resolution == (metres and pytest.approx(metres, rel=0.005))


def test_the_same_ground_at_two_resolutions_has_one_signature(index, source, store, ground):
    fine = on_map(source / "fine.tif", ground, 0.5)
    on_map(source / "coarse.tif", coarser(ground, 2), 1)
    report = index(tile=128)
    assert (report.resolution, report.resampled, report.items) == (1, ["fine"], 8)
    archive = Archive(store)
    for results in (
        archive.query_tile("fine", 300, 10, k=2, overlapping=True),
        archive.query(fine, window=(256, 0, 256, 256), k=2, overlapping=True),
    ):
        assert {(h.scene, h.x, h.y, h.width) for h in results.hits} == {
            ("fine", 256, 0, 256),
            ("coarse", 128, 0, 128),
        }
        assert results.hits[1].distance < 1e-4
        assert results.hits[0].lon == pytest.approx(results.hits[1].lon, abs=1e-9)
    assert archive.query(ground[:256, :256], pixel_size=0.5).hits[0].distance < 1e-4
    assert archive.query(ground[:256, :256], rerank=False).hits[0].distance > 0.1


def test_the_resolution_is_chosen_once_and_near_ones_are_left_alone(index, source, store, ground):
    on_map(source / "a.tif", ground[:256, :256], 1)
    index(tile=128)
    for name, metres, side in [
        ("near", 1.15, 256),
        ("coarse", 2, 128),
        ("tiny", 0.25, 200),
        ("far", 30, 128),
    ]:
        on_map(source / f"{name}.tif", ground[-side:, -side:] + metres, metres)
    report = index(tile=None)
    assert (report.resolution, report.resampled, report.off_scale) == (1, ["coarse"], ["far", "tiny"])
    assert report.items == 4 + 4 + 4 + 4 + 1
    found = Archive(store).query(source / "tiny.tif", window=(0, 0, 128, 128), pixel_size=1).hits[0]
    assert (found.scene, found.distance < 1e-6) == ("tiny", True)
    with pytest.raises(WavdexError, match="--resolution is 2 but the store has 1"):
        index(tile=None, resolution=2)


def test_resampling_can_be_turned_off(index, source, ground):
    on_map(source / "fine.tif", ground, 0.5)
    on_map(source / "coarse.tif", coarser(ground, 2), 1)
    assert index(tile=128, resolution=0).items == 20


def test_a_pair_is_resampled_by_its_manifests_pixel_size(index, source, store):
    pair = RawPair(shape=(512, 512), left_shape=(560, 560))
    pair.save(source / "fine")
    for side in ("left", "right"):
        save(source / "coarse" / f"{side}.tif", coarser(getattr(pair, side), 2))
    rows = [f"{name}/left.tif;{name}/right.tif;{size}" for name, size in (("fine", "0,5"), ("coarse", 1))]
    (source / "m.csv").write_text("\n".join(["left;right;Pixel size", *rows]))
    index(source / "m.csv", tile=128)
    hits = Archive(store).query_tile("coarse", 128, 0, k=3).hits
    assert (hits[1].scene, hits[1].x, hits[1].y) == ("fine", 256, 0)
    assert hits[1].distance < hits[2].distance / 3


def test_a_raw_pair_that_is_enlarged_past_one_block_is_still_registered(index, source, store, monkeypatch):
    RawPair(turn=60).save(source / "a")
    (source / "m.csv").write_text("left,right,pixel_size\na/left.tif,a/right.tif,2")
    monkeypatch.setattr("wavcore.rasters.tiling.BLOCK", 512)
    report = index(source / "m.csv", tile=256, resolution=1)
    assert (report.items, report.resampled, report.notes) == (9, ["a"], {})
