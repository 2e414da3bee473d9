"""What a large archive does otherwise, with the threshold lowered."""

import numpy as np
import pytest
import zarr

from conftest import InlineRunner
from scenes import save, save_pair, texture
from wavcore import Archive, Tile
from wavcore.indexing.options import IndexOptions
from wavcore.methods import sketches
from wavcore.search import rankings as searching
from wavcore.studies.evaluation import EvaluateOptions
from wavflows.flows.steps import run_evaluate, run_index


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for seed in range(3):
        grey = texture(seed, (320, 320), 0.6 + seed / 3)
        save(folder / f"source/colour{seed}.tif", np.stack([grey, grey.T, grey // 2]))
        save_pair(folder / f"source/pair{seed}", seed, shape=(320, 320), grain=0.7 + seed / 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sketches, "LARGE", 100)
        run_index(
            InlineRunner(), str(folder / "source"), str(folder / "store"), IndexOptions(tile=64, stride=24)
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
    ],
    ids=str,
)
def test_a_shortlist_finds_what_a_full_scan_does(store, monkeypatch, options):
    monkeypatch.setattr(searching, "_CANDIDATES", 200 if "wavcov" in options.get("method", "wavcov") else 20)
    quick, exact = Archive(store), Archive(store)
    exact.snapshot.indexes = lambda name: []
    shares = []
    for x in range(0, 240, 24):
        like = [Tile("pair1", x, x), Tile("pair2", x)][: 1 + (x > 150)]
        found, expected = (
            {(h.scene, h.x, h.y) for h in each.search(like, k=10, overlapping=True, **options).hits}
            for each in (quick, exact)
        )
        shares.append(len(found & expected) / 10)
    assert any(quick.snapshot._indexes.values())
    assert np.mean(shares) >= 0.97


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
