import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from plain import vertical_errors
from scenes import load, save
from wavcore import Archive
from wavcore.pairs.disparity_map import write_disparity
from wavcore.pairs.rectified_pair import write_rectified
from wavcore.rasters.opening import open_views
from wavcore.sources.listing import list_scenes


def test_vistex_retrieval_rate(data, index, evaluate):
    assert index(data / "vistex", tile=128).items == 640
    scores, plain = evaluate().methods, evaluate(rerank=False).methods
    assert scores["GG"].arr >= 0.78
    assert (plain["wavcov"].arr >= 0.983, scores["wavcov"].arr >= 0.995) == (True, True)


def test_the_gaussianized_pyramid_scores_as_published(data, index, evaluate):
    index(data / "vistex", tile=128, methods=["GSP-3", "GSP-6"])
    assert [scores.arr for scores in evaluate().methods.values()] == pytest.approx([0.794, 0.830], abs=0.015)


def test_land_use(data, index, evaluate):
    index(data / "landuse", tile=256, labels="folder", methods=["wavcov-ri"])
    assert evaluate(rerank=False).methods["wavcov-ri"].arr >= 0.55
    assert evaluate().methods["wavcov-ri"].arr >= 0.62


def test_the_same_ground_on_another_date(data, index, store, tmp_path):
    scenes = [scene for scene in list_scenes(data / "satellite") if scene.id.startswith(("JAX", "OMA"))]
    (tmp_path / "m.csv").write_text("id,left\n" + "".join(f"{s.id},{s.paths[1]}\n" for s in scenes))
    index(tmp_path / "m.csv", tile=256, methods=["wavcov-ri"])
    archive, right = Archive(store), []
    for scene, x, y in itertools.product(scenes, *[range(0, 1024, 256)] * 2):
        (hit,) = archive.query(scene.paths[0], window=(x, y, 256, 256), k=1).hits
        right.append((hit.scene, hit.x, hit.y) == (scene.id, x, y))
    assert np.mean(right) >= 0.95


def test_satellite_retrieval_and_crops(data, index, evaluate, store, tmp_path):
    assert index(data / "satellite/pairs.csv", tile=None).items == 272
    scores = evaluate().methods
    assert scores["SIRV-RDCL-3N-GG-D-1"].anmrr <= 0.22
    assert scores["wavcov"].anmrr <= 0.035
    assert evaluate(rerank=False, methods=["wavcov"]).methods["wavcov"].anmrr <= 0.1
    archive, rng = Archive(store), np.random.default_rng(0)
    assert archive.info()["white_levels"] == {"uint8": 255, "uint16": 4095}
    for scene in archive.snapshot.scenes:
        x, y = 256 * rng.integers(4, size=2)
        crops = [load(path)[:, y : y + 256, x : x + 256] for path in scene.paths]
        right, left = save(tmp_path / "right.png", crops[0]), save(tmp_path / "left.png", crops[1])
        firsts = [archive.query(*views).hits[0] for views in ([left, right], [right])]
        assert [(hit.scene, hit.x, hit.y) for hit in firsts] == 2 * [(scene.id, x, y)]


@pytest.mark.parametrize("name", ["satellite", "closerange"])
def test_folders_pair_as_their_manifests_do(data, name):
    folder = (data / name).resolve()
    rows = csv.DictReader((folder / "pairs.csv").read_text().splitlines())
    expected = {row["id"]: [str(folder / row["right"]), str(folder / row["left"])] for row in rows}
    assert {scene.id: scene.paths for scene in list_scenes(folder)} == expected


def test_every_format_is_indexed_or_explained(data, index, store):
    report = index(data / "formats", tile=128)
    assert report.scenes + len(report.failed) == 32
    assert all("smaller than a tile" in reason or "no-data" in reason for reason in report.failed.values())
    assert np.isfinite([hit.distance for hit in Archive(store).query_tile("hopper", k=10**6).hits]).all()


@pytest.mark.parametrize(
    "name",
    [
        *(
            "12bit.cropped.tif",
            "16bit.cropped.j2k",
            "16bit.cropped.jp2",
            "16bit.deflate.tif",
            "frozenpond.mpo",
        ),
        *("hopper.jpg", "hopper_16bit.pgm", "hopper_orientation_3.jpg", "hopper_orientation_8.jpg"),
        *("multipage.tiff", "pil123rgba.png", "pil_sample_cmyk.jpg", "uncompressed_la.png", "rgb_lzw.tif"),
    ],
)
def test_formats_are_read_as_pillow_reads_them(data, name):
    with Image.open(data / "formats" / name) as file, open_views([data / "formats" / name]) as (view,):
        image = ImageOps.exif_transpose(file)
        expected = np.array(image if image.mode.startswith("I") else image.convert("RGB").convert("F"), float)
        found = view.plane(view.box, 255).pixels
    assert np.nanmean(np.abs(found - expected)) < 1


@pytest.mark.parametrize(("name", "tolerance", "most"), [("satellite", 3, 0.18), ("closerange", 2, 0.095)])
def test_bad_pixels(data, tmp_path, name, tolerance, most):
    shares = []
    for scene in list_scenes(data / name):
        if (truth := data / "truth" / f"{scene.id}.tif").exists():
            write_disparity(*map(Path, scene.paths[::-1]), tmp_path / "d.tif", overwrite=True)
            errors = np.abs(load(tmp_path / "d.tif") - load(truth))
            shares.append((errors[np.isfinite(load(truth))] > tolerance).mean())
    assert len(shares) >= 3
    assert np.mean(shares) <= most


def test_raw_pairs(data, index, store, tmp_path):
    report = index(data / "raw", tile=None)
    assert (report.pairs, sorted(report.notes)) == (3, ["gizeh", "ventoux"])
    archive = Archive(store)
    for scene in archive.snapshot.scenes:
        right, left = map(Path, scene.paths)
        assert archive.query(left, right).hits[0].scene == scene.id
        write_rectified(left, right, tmp_path, overwrite=True)
        assert np.median(vertical_errors(tmp_path / "left.tif", tmp_path / "right.tif")) < 0.5
    volcano = archive.query_tile("s2p_pair", 512, 512).hits[0]
    assert (volcano.lon, volcano.lat) == pytest.approx((55.65, -21.23), abs=0.005)
