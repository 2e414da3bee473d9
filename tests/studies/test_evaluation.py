import shutil
import tracemalloc

import numpy as np
import pytest
import zarr

from scenes import SMALL_TILE_METHODS, save, save_pairs, texture
from wavcore import Archive, WavdexError
from wavcore.methods import METHODS


@pytest.fixture
def uneven(index, source):
    """Classes of 2, 6, 6 and 20 tiles, alike enough to be confused."""
    for number, shape in enumerate([(64, 128), (128, 192), (192, 128), (256, 320)]):
        save(source / f"s{number}.png", texture(number, shape, grain=1 + number / 60))
    index()


def by_definition(distances, labels, leave_one_out):
    """The metrics from their definitions, with no running sums."""
    most = max(labels.count(label) for label in labels) - leave_one_out
    rows = []
    for query, row in enumerate(distances):
        ranking = [item for item in np.argsort(row) if item != query or not leave_one_out]
        right = np.array([labels[item] == labels[query] for item in ranking])
        size, ranks = right.sum(), np.flatnonzero(right) + 1
        k = min(4 * size, 2 * most)
        nmrr = [
            (np.mean([rank if rank <= k else p for rank in ranks]) - (1 + size) / 2) / (p - (1 + size) / 2)
            for p in (k + 1, 1.25 * k)
        ]
        precision = right.cumsum() / np.arange(1, len(right) + 1)
        rows.append([right[:size].mean(), *nmrr, precision[right].mean(), *precision, *right.cumsum() / size])
    return np.mean(rows, axis=0)


@pytest.mark.usefixtures("uneven")
@pytest.mark.parametrize("leave_one_out", [False, True])
def test_scores_and_neighbours_follow_from_the_matrix(evaluate, store, leave_one_out):
    report = evaluate(matrix=True, leave_one_out=leave_one_out, neighbours=5, workers=3)
    scores, stored = report.methods["GG"], zarr.open_group(report.results / "GG", mode="r")
    distances, labels = stored["distances"][:], Archive(store).snapshot.tiles()[:, 0].tolist()
    assert (report.items, report.classes) == (34, 4)
    assert 0.3 < scores.arr < 0.9
    found = [*scores.summary.values(), *stored["precision"][:], *stored["recall"][:]]
    np.testing.assert_allclose(found, by_definition(distances, labels, leave_one_out))
    np.testing.assert_array_equal(
        stored["neighbours"][:], distances.argsort()[:, int(leave_one_out) :][:, :5]
    )
    assert stored.attrs["anmrr"] == scores.anmrr


def test_stored_neighbours_are_what_a_query_returns(index, evaluate, source, store):
    save(source / "a-photo.png", texture(9))
    index(save_pairs(source), methods=SMALL_TILE_METHODS)
    report, archive = evaluate(), Archive(store)
    tiles, ids = archive.snapshot.tiles().tolist(), archive.snapshot.scene_ids
    assert [scores.queries for scores in report.methods.values()] == [
        12 if METHODS[name].needs_pair else 16 for name in SMALL_TILE_METHODS
    ]
    for method in SMALL_TILE_METHODS:
        stored = zarr.open_group(report.results / method, mode="r")
        assert "distances" not in stored
        scene, x, y, *_ = tiles[stored["items"][5]]
        hits = archive.query_tile(ids[scene], x, y, method=method).hits
        neighbours = [tiles[row] for row in stored["neighbours"][5]]
        assert [(hit.scene, hit.x, hit.y) for hit in hits] == [(ids[s], x, y) for s, x, y, *_ in neighbours]
        distances = [hit.distance for hit in hits]
        np.testing.assert_allclose(stored["neighbour_distances"][5], distances, rtol=1e-4, atol=1e-4)


@pytest.mark.usefixtures("uneven")
def test_scores_do_not_depend_on_the_workers(evaluate):
    one, many = (evaluate(workers=workers).methods["GG"].summary for workers in (1, 5))
    assert one == pytest.approx(many, abs=1e-12)


def test_the_matrix_is_never_in_memory(index, evaluate, source):
    for number in range(2):
        save(source / f"{number}.tif", texture(number, (1024, 1024)))
    count = index(tile=32, stride=12, methods=["GG"]).items
    tracemalloc.start()
    try:
        evaluate()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < count**2 * 4 / 3


def test_folders_as_classes(index, evaluate, source):
    for number in range(6):
        save(source / f"class{number % 2}" / f"{number}.png", texture(number, (64, 64), 0.6 + number % 2))
    index()
    with pytest.raises(WavdexError, match="--labels folder"):
        evaluate(leave_one_out=True)
    index(labels="folder")
    report = evaluate(leave_one_out=True)
    assert (report.classes, report.methods["GG"].arr) == (2, 1)


def test_re_ranking_can_be_left_out(index, evaluate, source, store):
    index(save_pairs(source, 6), methods=["Mod-state-of-the-art-WT", "GG-RL+weights=0,1"])
    archive, found = Archive(store), {}
    for rerank in (True, False):
        results = zarr.open_group(evaluate(rerank=rerank, neighbours=24).results, mode="r")
        found[rerank], plain = (results[name]["neighbours"][:] for name in archive.store.record.methods)
        hits = archive.query_tile("s3", k=24, rerank=rerank).hits
        assert [[hit.x, hit.y] for hit in hits] == archive.snapshot.tiles()[found[rerank][12], 1:3].tolist()
    np.testing.assert_array_equal(found[False], plain)
    np.testing.assert_array_equal(found[True][:, 3:], plain[:, 3:])
    assert (found[True] != plain).any()


def test_goodness_of_fit_tells_a_fitting_model_from_a_poor_one(index, source, store, tmp_path):
    for seed in range(2):
        save(source / f"{seed}.tif", np.random.default_rng(seed).normal(128, 20, (256, 256)).astype("f4"))
    index(save_pairs(source / "pairs", 1), tile=128, methods=["BGG-RDCL-2+subband", "SIRV-RDCL-3N-GG-D-1"])
    assert all(0 < value < 0.2 for value in Archive(store).goodness_of_fit().values())
    shutil.rmtree(source / "pairs")
    index(store=tmp_path / "noise", tile=128, methods=["GG", "GG+laplace"])
    found = Archive(tmp_path / "noise").goodness_of_fit()
    assert found["gg-right"] < 0.035 < 0.05 < found["gg-right+laplace"]


def test_a_method_too_wide_for_the_tile_is_refused(index, source):
    with pytest.raises(WavdexError, match="at least 128 pixels"):
        index(save_pairs(source, 1), methods=["SIRV-RDCL-48N-1"])
