"""The default method, as users ask it: off the grid, for small things, across resolutions, and by score."""

import json
import pickle
import shutil

import cv2
import numpy as np
import pytest
from fastapi.testclient import TestClient
from rasterio.transform import from_origin

from conftest import InlineRunner, wavdex
from scenes import load, pair, save, save_pair, texture
from wavcore import Archive, Tile, WavdexError
from wavcore.indexing.options import IndexOptions
from wavcore.search import finding
from wavcore.viewer.api import make_app
from wavflows.flows.steps import run_index

KINDS = ["tanks", "roofs", "rows"]


def ground(kind, seed, side=512):
    """Discs, rectangles or stripes, each at its own angle, on rough soil."""
    rng, image = np.random.default_rng([seed, KINDS.index(kind)]), texture(seed, (side, side), 2.0) // 2 + 40
    angle = rng.uniform(0, 180)
    for x, y, tone in rng.integers(0, [side, side, 60], (side**2 // 1500, 3)).tolist():
        if kind == "tanks":
            cv2.circle(image, (x, y), 9 + tone % 4, 180 + tone, -1, cv2.LINE_AA)
        else:
            size = (30, 16) if kind == "roofs" else (150, 3)
            cv2.fillConvexPoly(
                image, cv2.boxPoints(((x, y), size, angle)).astype(int), 180 + tone, cv2.LINE_AA
            )
    return image


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    for kind in KINDS:
        for seed in range(3):
            save(folder / f"source/{kind}{seed}.tif", ground(kind, 10 * KINDS.index(kind) + seed))
    field = texture(77, (512, 512), 2.0) // 2 + 40
    field[330:394, 70:134] = ground("tanks", 99)[:64, :64]
    save(folder / "source/field.tif", field)
    run_index(
        InlineRunner(), str(folder / "source"), str(folder / "store"), IndexOptions(methods=["wavkind"])
    )
    return Archive(folder / "store")


def test_other_scenes_of_the_same_kind_come_first(archive):
    for kind in KINDS:
        hits = archive.query_tile(f"{kind}0", other_scenes=True, not_scenes=["field"], k=8).hits
        assert {hit.scene for hit in hits} == {f"{kind}1", f"{kind}2"}


@pytest.mark.parametrize(
    ("side", "angle", "zoom"), [(256, 0, 1), (128, 0, 1), (64, 0, 1), (256, 30, 1), (200, 0, 0.7)]
)
def test_a_crop_off_the_grid_finds_its_own_place(archive, side, angle, zoom):
    for scene in ("tanks1", "roofs2"):
        turn = cv2.getRotationMatrix2D((301, 187), angle, zoom) + np.array(
            [[0, 0, side / 2 - 301], [0, 0, side / 2 - 187]]
        )
        crop = cv2.warpAffine(load(archive.store.path.parent / f"source/{scene}.tif")[0], turn, (side, side))
        hit = archive.query(crop * 3.0 + 500, k=1).hits[0]
        assert (hit.scene, hit.x, hit.y, hit.score > 0.5) == (scene, 256, 0, True)


def test_a_small_thing_is_found_in_a_tile_of_other_ground(archive):
    chip = ground("tanks", 123)[200:264, 200:264]
    hit = archive.query(chip, not_scenes=["tanks0", "tanks1", "tanks2"], k=1).hits[0]
    assert (hit.scene, hit.x, hit.y) == ("field", 0, 256)


def test_scenes_with_pixels_of_three_sizes_compare_at_one_scale(index, source, store):
    for seed, (kind, metres) in enumerate((kind, metres) for kind in KINDS for metres in (0.3, 0.5, 2)):
        side = round(0.3 * 860 / metres)
        pixels = cv2.resize(
            ground(kind, seed, 430).repeat(2, 0).repeat(2, 1), (side, side), interpolation=cv2.INTER_AREA
        )
        save(
            source / f"{kind} {metres}.tif",
            pixels,
            crs="EPSG:32631",
            transform=from_origin(5e5 + 999 * seed, 5e6, metres, metres),
        )
    save(source / "chip.tif", texture(0), crs="EPSG:32631", transform=from_origin(6e5, 5e6, 0.5, 0.5))
    report = index(tile=256, methods=["wavkind"])
    assert (report.off_scale, list(report.failed), report.scenes) == ([], ["chip"], 9)
    assert index(tile=256).set_aside == ["chip"]
    for kind in KINDS:
        hits = Archive(store).query_tile(f"{kind} 2", 64, 64, other_scenes=True, k=3).hits
        assert {hit.scene.split()[0] for hit in hits} == {kind}


@pytest.mark.parametrize("side", [100, 128])
def test_crops_that_share_no_ground_are_searched_by_the_right_one(index, source, store, side):
    files = [save_pair(source / f"s{seed}", seed, shape=(256, 256)) for seed in range(2)]
    index(tile=128, methods=["wavkind"])
    results = Archive(store).query(pair(7, (side, side))[0], load(files[1][1])[0, 37:, 53:][:side, :side])
    assert (results.hits[0].scene, "Relief was not compared" in results.notes[0]) == ("s1", True)


def test_a_least_score_gives_all_of_them_and_only_them(archive, monkeypatch):
    every = archive.query_tile("rows0", k=99).hits
    scores = [hit.score for hit in every]
    assert (scores[0], scores) == (1, sorted(scores, reverse=True))
    assert min(scores[:12]) > 2 * max(scores[12:])
    assert archive.query_tile("rows0", min_score=scores[24]).hits == every[:25]
    assert archive.query_tile("rows0", min_score=scores[24], k=3).hits == every[:3]
    filtered = archive.query_tile("rows0", in_scenes=["rows2"]).hits
    assert filtered == [hit for hit in every if hit.scene == "rows2"]
    monkeypatch.setattr(finding, "MAX_ABOVE", 30)
    for least, cause in ((0, "Raise --min-score"), (1.5, "from 0 to 1"), (float("nan"), "from 0 to 1")):
        with pytest.raises(WavdexError, match=cause):
            archive.query_tile("rows0", min_score=least)


def test_it_says_when_nothing_is_alike(archive):
    noise = np.random.default_rng(0).integers(1, 255, (256, 256), np.uint8)
    assert "Nothing here is much like it" in archive.query(noise).notes[0]
    none = archive.query(noise, min_score=0.5)
    assert (none.hits, none.notes[0][:26]) == ([], "Nothing scores 0.5 or more")
    assert archive.query(ground("roofs", 321)[:256, :256]).notes == []


def test_scores_are_the_same_from_each_interface(archive, tmp_path):
    results = archive.search([Tile("tanks0")], min_score=0.2)
    asked = ("query", archive.store.path, "--scene", "tanks0", "--min-score", 0.2, "--json")
    printed = json.loads(wavdex(*asked).stdout)["hits"]
    client = TestClient(make_app(archive.store.path, ["testserver"]))
    served = client.get("/api/search", params={"like": "tile:tanks0@0,0", "min_score": 0.2}).json()["hits"]
    expected = [hit.score for hit in pickle.loads(pickle.dumps(results)).hits]
    assert [hit["score"] for hit in printed] == [hit["score"] for hit in served] == pytest.approx(expected)
    assert len(expected) > 4


def test_words_need_siglip(archive):
    with pytest.raises(WavdexError, match="--method siglip"):
        archive.search(text="storage tanks")


def test_a_store_gains_the_default_unless_a_scene_would_be_left_out(index, source, store, tmp_path):
    save(source / "a.tif", texture(0))
    index(methods=["wavcov"], signatures_only=True)
    shutil.move(source, tmp_path / "away")
    save(tmp_path / "more/b.tif", texture(1))
    report = index(tmp_path / "more")
    assert (report.blocking_default, report.failed, Archive(store).info()["default_method"]) == (
        ["a"],
        {},
        "wavcov",
    )
    assert list(index(tmp_path / "more", methods=["wavkind"]).failed) == ["a"]
    assert Archive(store).query(texture(0)[:64, :64]).hits[0].scene == "a"
    shutil.move(tmp_path / "away", source)
    assert (index().failed, Archive(store).info()["default_method"]) == ({}, "wavkind")
