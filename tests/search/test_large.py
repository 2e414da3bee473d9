"""What a large archive does otherwise, with the threshold lowered."""

import shutil

import numpy as np
import pytest
import zarr
from rasterio.transform import from_origin

from conftest import InlineRunner
from scenes import load, save, save_pair, texture
from wavcore import Archive, Tile, WavdexError
from wavcore.indexing import segmenting
from wavcore.indexing.options import IndexOptions
from wavcore.methods import sketches
from wavcore.search import candidates, rankings
from wavcore.store import snapshots
from wavcore.studies.evaluation import EvaluateOptions
from wavflows.flows.steps import run_evaluate, run_index


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for seed in range(3):
        grey = texture(seed, (320, 320), 0.6 + seed / 3)
        place = {"crs": "EPSG:4326", "transform": from_origin(seed, 0, 1e-5, 1e-5)}
        save(folder / f"source/colour{seed}.tif", np.stack([grey, grey.T, grey // 2]), **place)
        save_pair(folder / f"source/pair{seed}", seed, shape=(320, 320), grain=0.7 + seed / 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sketches, "LARGE", 100)
        patch.setattr(segmenting, "SEGMENT_TILES", 300)
        run_index(
            InlineRunner(),
            str(folder / "source"),
            str(folder / "store"),
            IndexOptions(tile=64, stride=24, resolution=0),
        )
    return folder / "store"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"relief": 1},
        {"method": "wavcov-ri", "other_scenes": True},
        {"method": "GG+symmetric"},
        {"method": "SIRV-RDCL-3N-GG-D-1"},
        {"method": "GG", "not_scenes": ["pair0", "pair1", "pair2", "colour0", "colour1"]},
        {"in_scenes": ["colour1"]},
        {"bbox": (1, -0.001, 1.001, 0)},
        {"method": "wavcov", "in_scenes": ["colour1"]},
    ],
    ids=str,
)
def test_a_shortlist_finds_what_a_full_scan_does(store, monkeypatch, options):
    for name, value in {"_OF_BLOCKS": 160, "_OF_DIVERGENCES": 80, "_FIRST_LISTS": 2}.items():
        monkeypatch.setattr(candidates, name, value)
    monkeypatch.setattr(sketches, "LARGE", 100)
    asked = [[Tile("pair1", x, x), Tile("pair2", x)][: 1 + (x > 150)] for x in range(0, 240, 24)]

    def hits():
        search = Archive(store).search
        return [
            {(h.scene, h.x, h.y) for h in search(like, k=10, overlapping=True, **options).hits}
            for like in asked
        ]

    with monkeypatch.context() as patch:
        patch.delattr(rankings.Search, "_whole")
        quick = hits()
    monkeypatch.setattr(candidates.Index, "of", lambda *given: None)
    monkeypatch.setattr(snapshots, "ROWS_AT_ONCE", 200)
    assert [len(each) for each in quick] == [10] * len(asked)
    assert np.mean([len(found & exact) / 10 for found, exact in zip(quick, hits(), strict=True)]) >= 0.95


@pytest.mark.parametrize("exact_up_to", [0, 100_000])
@pytest.mark.parametrize("method", ["wavcov", "GG"])
def test_a_filter_never_gives_fewer_hits_than_exist(store, monkeypatch, method, exact_up_to):
    monkeypatch.setattr(sketches, "LARGE", exact_up_to)
    monkeypatch.setattr(candidates, "_FIRST_LISTS", 0.01)
    hits = (
        Archive(store).query_tile("pair0", method=method, bbox=(2, -3e-4, 2.0003, 0), overlapping=True).hits
    )
    assert {(h.scene, h.x, h.y) for h in hits} == {("colour2", x, y) for x in (0, 24) for y in (0, 24)}


def test_a_crop_of_the_archive_is_known_as_one(store):
    crop = load(store.parent / "source/pair1/right.tif")[0, 24:88, 48:112]
    assert Archive(store).query(crop).hits[0].scene == "pair1"
    assert "pair1" not in {hit.scene for hit in Archive(store).query(crop, other_scenes=True).hits}


def test_a_changed_bit_in_an_index_is_an_error(store, tmp_path):
    for path in shutil.copytree(store, tmp_path / "copy").glob("segments/*/wavkind.*.faiss"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    with pytest.raises(WavdexError, match="damaged"):
        Archive(tmp_path / "copy").query_tile("pair0")


def test_a_filter_may_leave_nothing(store):
    assert Archive(store).query(texture(9), where=["label=none"]).hits == []


def test_sampled_queries_score_as_their_rows_of_a_full_evaluation(store):
    def neighbours(**options):
        report = run_evaluate(InlineRunner(), str(store), EvaluateOptions(["GG"], **options))
        stored = zarr.open_group(report.results / "GG", mode="r")
        return report.methods["GG"], stored["queries"][:], stored["neighbours"][:, :5]

    (whole, _, every), (sampled, rows, some) = neighbours(), neighbours(queries=200)
    assert (whole.queries, sampled.queries) == (864, 200)
    assert np.mean(some == every[rows]) > 0.999
    assert sampled.arr == pytest.approx(whole.arr, abs=0.03)
