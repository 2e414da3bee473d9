"""A distance or an exported vector means the same from one command to the next, and work is bounded."""

import numpy as np
import pytest
import rasterio
from pyarrow import parquet

from scenes import load, save, save_pair, save_pairs, texture
from wavcore import Archive, Tile
from wavcore.rasters import reader, tiling
from wavcore.search import queries
from wavcore.viewer.tables import write_parquet


def by_tile(results):
    return {(hit.scene, hit.x, hit.y): hit.distance for hit in results.hits}


@pytest.mark.parametrize("method", ["wavcov", "wavcov-ri", "Mod-state-of-the-art-WT"])
@pytest.mark.parametrize("unlike", [[], [Tile("s3")]], ids=["alone", "with an unwanted tile"])
def test_filters_and_reranking_change_no_distance(index, source, store, method, unlike):
    index(save_pairs(source, 4, shape=(192, 256)), methods=[method])

    def search(**options):
        return by_tile(
            Archive(store).search(
                [Tile("s0"), Tile("s1")][: 1 + len(unlike)], unlike, method=method, k=99, **options
            )
        )

    everything = search()
    assert search(rerank=False) == everything
    assert list(search(rerank=False)) != list(everything)
    for scene in ("s0", "s2"):
        assert list(search(in_scenes=[scene]).items()) == [
            each for each in everything.items() if each[0][0] == scene
        ]


def test_what_is_unlike_the_archive_is_far_from_it(index, source, store):
    for seed in range(8):
        save(source / f"{seed}.tif", texture(seed, (256, 256), 1 + seed / 4))
    index(methods=["wavcov"])
    noise = np.random.default_rng(0).integers(1, 256, (64, 64), np.uint8)
    kin = [Archive(store).query(texture(20 + n, (64, 64), 1 + n / 4)).hits[0].distance for n in range(8)]
    assert Archive(store).query(noise).hits[0].distance > np.median(kin)


def test_a_cropped_pair_gets_the_distance_that_was_measured(index, source, store):
    views = save_pair(source / "a", 0, shape=(256, 384), shift=30)
    index(tile=128, methods=["GG-RL"])
    archive = Archive(store)
    results = archive.query(*(load(view)[0, :128, 128:256] for view in views))
    stored = {term.name: archive.snapshot.signatures(term) for term in results.likeness.search.method.terms}
    measured = results.likeness.search.method.distances(stored, results.likeness.signatures)[0]
    assert [hit.distance for hit in results.hits] == sorted(measured.tolist())


def test_exported_vectors_keep_their_basis(index, source, store, tmp_path):
    def export():
        snapshot = Archive(store).snapshot
        write_parquet(snapshot, snapshot.methods, tmp_path / "t.parquet")
        table = parquet.read_table(tmp_path / "t.parquet")
        return np.array(table["wavcov-texture"].to_pylist()), table.schema.metadata[b"metric_version"]

    for seed in range(8):
        save(source / f"a{seed}.tif", texture(seed, (256, 256), 0.7 + seed / 3))
    index()
    before, version = export()
    index(labels="folder")
    assert (export()[1], export()[0].tolist()) == (version, before.tolist())
    for seed in range(3):
        save(source / f"b{seed}.tif", texture(20 + seed, grain=1 + seed))
        index()
    after, later = export()
    assert later != version
    assert np.median(np.vecdot(before, after[: len(before)])) > 0.95
    hit = Archive(store).query_tile("a0", method="wavcov", rerank=False).hits[1]
    assert np.sort(np.square(after - after[0]).sum(axis=1))[1] == pytest.approx(hit.distance, abs=1e-3)


@pytest.mark.parametrize(("shift", "has_relief"), [(0, True), (700, True), (9000, False)])
def test_a_window_of_a_huge_pair_reads_only_its_surroundings(
    index, source, store, tmp_path, monkeypatch, shift, has_relief
):
    views = save_pair(source / "a", 0, shape=(768, 768), grain=1.5)
    index(tile=256)
    for view, x in zip(views, (20_000 + shift, 20_000), strict=True):
        profile = {"dtype": "uint16", "tiled": True, "sparse_ok": True, "nodata": 0}
        with rasterio.open(tmp_path / view.name, "w", "GTiff", 60_000, 60_000, 1, **profile) as file:
            file.write(load(view) * np.uint16(8), window=((30_000, 30_768), (x, x + 768)))
    windows, read = [], reader.read_bands
    monkeypatch.setattr(
        reader,
        "read_bands",
        lambda *given, **where: (windows.append(where["window"]), read(*given, **where))[1],
    )
    results = Archive(store).query(
        tmp_path / "left.tif", tmp_path / "right.tif", window=(20_256, 30_256, 256, 256)
    )
    best, second, *_ = results.hits
    assert (best.x, best.y, best.distance < second.distance / 3) == (256, 256, True)
    assert any("Relief was not compared" in note for note in results.notes) != has_relief
    assert sum(window.width * window.height for window in windows) < 0.1 * 60_000**2
    assert max(max(window.width, window.height) for window in windows) < 2 * queries.REACH + tiling.BLOCK
