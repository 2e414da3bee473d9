import os
import shutil
import sys

import numpy as np
import pytest

from conftest import InlineRunner, contents
from scenes import SMALL_TILE_METHODS, pair, save, save_pair, save_pairs, texture
from wavcore import Archive, WavdexError
from wavcore.indexing import batch
from wavcore.indexing.options import IndexOptions
from wavcore.methods import DEFAULT_FOR_PAIRS
from wavcore.rasters import tiling
from wavcore.store import batches
from wavflows.flows.steps import run_index


def files(folder):
    return {
        path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.name != ".lock" and path.is_file()
    }


def test_defaults_suit_the_scenes(index, source, store):
    save(source / "a.png", texture(0))
    assert index().methods == ["wavkind", "wavcov", "wavcov-ri", "GG"]
    save_pairs(source, 2)
    report = index()
    assert (report.scenes, report.items, report.indexed) == (3, 12, 2)
    assert report.methods == ["wavkind", "wavcov", "wavcov-ri", "GG", "SIRV-RDCL-3N-GG-D-1"]


def test_a_second_run_does_nothing(index, source, store):
    index(save_pairs(source))
    before = files(store)
    report = index(tile=None)
    assert (report.indexed, report.seconds) == (0, {})
    assert files(store) == before


def test_new_changed_and_removed_scenes_end_as_a_fresh_run_would(index, source, store, tmp_path):
    index(save_pairs(source), workers=3)
    save_pair(source / "new", 7)
    save_pair(source / "s1", 8)
    shutil.rmtree(source / "s2")
    report = index(prune=True)
    assert (report.indexed, report.removed) == (2, ["s2"])
    index(store=tmp_path / "fresh", workers=1)
    assert contents(store) == contents(tmp_path / "fresh")
    assert len([path for path in (store / "batches").iterdir() if path.is_dir()]) == 3


def test_a_method_is_added_from_the_store_alone(index, source, store, tmp_path):
    index(save_pairs(source), tmp_path / "fresh", methods=["SIRV-RDCL-3N-1", "SIRV-RDCL-3N-GG-D-1"])
    index(methods=["SIRV-RDCL-3N-1"])
    source.rename(tmp_path / "offline")
    with pytest.raises(WavdexError, match="no folder"):
        index()
    report = index(methods=["SIRV-RDCL-3N-GG-D-1"])
    assert (report.indexed, report.failed, len(report.unreachable)) == (3, {}, 3)
    assert contents(store) == contents(tmp_path / "fresh")

    assert len(index(methods=["GG-RL"]).failed) == 3  # the left view was not kept
    assert contents(store) == contents(tmp_path / "fresh")
    (tmp_path / "offline").rename(source)
    assert (index().indexed, Archive(store).info()["failed"]) == (3, [])


def test_a_listed_scene_whose_files_are_missing_stays(index, source):
    save(source / "a.png", texture(0))
    (source / "m.csv").write_text("left\na.png")
    index(source / "m.csv")
    (source / "a.png").unlink()
    report = index(source / "m.csv")
    assert (report.items, report.unreachable, report.failed) == (4, ["a"], {})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_fails_alone(index, source):
    good = save(source / "a.png", texture(0))
    shutil.copy(good, source / os.fsdecode(b"caf\xe9.png"))
    report = index()
    assert report.scenes == 1
    assert ["Rename it" in reason for reason in report.failed.values()] == [True]


@pytest.mark.parametrize("first", ["GG", "GG-RL", "GG-RL-GG-D", "SIRV-RDCL-3N-1"])
def test_a_method_is_added_from_the_source_with_the_same_result(index, source, store, tmp_path, first):
    had_disparity = "disparity" in index(save_pairs(source, 2), methods=[first]).seconds
    assert ("disparity" in index(methods=SMALL_TILE_METHODS).seconds) != had_disparity
    index(store=tmp_path / "fresh", methods=SMALL_TILE_METHODS)
    assert contents(store) == contents(tmp_path / "fresh")


def test_a_changed_source_is_never_mixed_with_its_old_coefficients(index, source, store, tmp_path):
    index(save_pairs(source, 2))
    save_pair(source / "s0", 9)
    index(methods=["GG-RL"])
    index(
        store=tmp_path / "fresh", methods=["wavkind", "wavcov", "wavcov-ri", "SIRV-RDCL-3N-GG-D-1", "GG-RL"]
    )
    assert contents(store) == contents(tmp_path / "fresh")


def test_a_moved_archive_is_not_indexed_again(index, source, tmp_path):
    index(save_pairs(source))
    shutil.rmtree(source / "s1")
    report = index(source.rename(tmp_path / "moved"), prune=True)
    assert (report.indexed, report.scenes, report.removed) == (0, 2, ["s1"])


def test_a_second_source_adds_and_never_replaces(index, source, store, tmp_path):
    index(save_pairs(source, 2))
    save_pair(tmp_path / "more" / "other", 5)
    assert index(tmp_path / "more").scenes == 3
    before = contents(store)
    with pytest.raises(WavdexError, match="different scene called 's0'"):
        index(save_pairs(tmp_path / "clash", 1, seed=9))
    source.rename(tmp_path / "unplugged")
    with pytest.raises(WavdexError, match="different scene called 's0'"):
        index(tmp_path / "clash")
    assert contents(store) == before


def test_block_borders_do_not_show(index, source, store, tmp_path, monkeypatch):
    save_pair(source / "a", 0, shape=(400, 900), shift=-37, relief=3, grain=1.5)
    index()
    monkeypatch.setattr(tiling, "BLOCK", 192)
    index(store=tmp_path / "blocks")
    method, whole, blocks = DEFAULT_FOR_PAIRS, Archive(store).snapshot, Archive(tmp_path / "blocks").snapshot
    rows, block_rows = whole.comparable(method), blocks.comparable(method)
    same = (blocks.tiles(block_rows)[:, None] == whole.tiles(rows)).all(axis=2)
    distances = method.distances(whole.signatures_at(method, rows), blocks.signatures_at(method, block_rows))
    shares = distances[same] / np.where(same, np.inf, distances).min(axis=1)
    assert len(shares) == 7 * 15
    assert np.median(shares) < 0.02
    assert shares.max() < 1


@pytest.mark.parametrize(
    "conflict", [{"tile": 32}, {"stride": 32}, {"wavelet": "db4"}, {"levels": 2}, {"white_level": 1023}]
)
def test_conflicting_settings_are_refused_by_name(index, source, store, conflict):
    index(save_pairs(source, 1))
    before = files(store)
    with pytest.raises(WavdexError, match="--" + next(iter(conflict)).replace("_", "-")):
        index(**conflict)
    assert files(store) == before


@pytest.mark.parametrize("wavelet", ["5/3", "(4,2)", "5/3-int", "db4"])
def test_other_wavelets_and_overlapping_tiles(index, source, store, wavelet):
    left, right = save_pair(source / "a", 0, shape=(100, 130))
    assert index(tile=50, stride=40, wavelet=wavelet).items == 9
    hit = Archive(store).query(left, right, window=(80, 40, 50, 50)).hits[0]
    assert (hit.x, hit.y) == (80, 40)


def test_settings_can_change_while_nothing_is_stored(index, source):
    save(source / "a.png", texture(0))
    assert "smaller than a tile" in index(tile=256).failed["a"]
    assert index(tile=64).items == 4


def test_bad_scenes_are_recorded_set_aside_and_retried(index, source, store):
    save_pairs(source, 2)
    (source / "text.tif").write_text("not an image")
    save(source / "tiny.png", texture(0, (20, 90)))
    save(source / "empty.tif", np.zeros((64, 64), np.uint8), nodata=0)
    save(source / "uneven" / "left.tif", texture(0))
    save(source / "uneven" / "right.tif", texture(9, (128, 100)))
    save(source / "lone" / "left.tif", texture(0))
    os.truncate(save(source / "cut.png", texture(0)), 3000)
    causes = {
        "text": "text.tif cannot be read",
        "tiny": "smaller than a tile",
        "empty": "no-data",
        "uneven": "do not overlap",
        "lone/left": "the other is not there",
        "cut": "cut.png cannot be read",
    }
    report = index()
    assert report.scenes == 2
    assert {scene: cause in report.failed[scene] for scene, cause in causes.items()} == dict.fromkeys(
        causes, True
    )

    again = index()
    assert (again.failed, sorted(again.set_aside), again.seconds) == ({}, sorted(causes), {})
    assert {each["scene"]: each["reason"] for each in Archive(store).info()["failed"]} == report.failed
    assert index(retry_failed=True).failed == report.failed

    save(source / "cut.png", texture(0))
    save(source / "lone" / "right.tif", texture(0))
    mended = index()
    assert (mended.scenes, mended.failed, len(mended.set_aside)) == (4, {}, 4)


def test_a_file_that_changes_mid_run_is_picked_up_next_time(index, source, monkeypatch):
    save_pairs(source, 1)
    read = batch._read
    with monkeypatch.context() as patch:
        patch.setattr(batch, "_read", lambda *given: (save_pair(source / "s0", 5), read(*given)))
        assert "changed while" in index().failed["s0"]
    assert index().scenes == 1


def test_an_interrupted_run_resumes_and_shows_nothing_half_done(index, source, store, tmp_path, monkeypatch):
    index(save_pairs(source, 1))
    before = contents(store)
    save_pairs(source / "more", 3, seed=9)

    write, written = batches.write_batch, []

    def write_or_die(prefix, *given):
        written.append(write(prefix, *given))
        if len(written) == 3:
            (prefix.parent / written[-1] / "zarr.json").unlink()
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(batches, "write_batch", write_or_die)
        with pytest.raises(KeyboardInterrupt):
            index(workers=3)
    assert contents(store) == before
    assert index().indexed == 1
    index(store=tmp_path / "fresh")
    assert contents(store) == contents(tmp_path / "fresh")


def test_an_interrupted_first_run_is_resumed_with_its_options(index, source, store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(batches, "write_batch", lambda *given: sys.exit())
        with pytest.raises(SystemExit):
            index(save_pairs(source, 1), wavelet="db4", methods=["GG-RL"], labels="folder")
    assert index(tile=None).methods == ["GG-RL"]
    info = Archive(store).info()
    assert (info["settings"]["tile"], info["settings"]["wavelet"], info["labels"]) == (64, "db4", "folder")


def test_work_that_never_reached_the_store_fails_the_run(source, store):
    class LosingRunner(InlineRunner):
        def map(self, title, function, work):
            return super().map(title, function, work[1:] if title == "Indexing" else work)

    with pytest.raises(WavdexError, match="did not reach"):
        run_index(LosingRunner(), str(save_pairs(source)), str(store), IndexOptions(tile=64))


def test_a_manifest_sets_levels_and_labels(index, source, store):
    save(source / "a.tif", texture(0))
    deep = save(source / "b.tif", texture(0).astype(np.uint16) * 4)
    (source / "m.csv").write_text("left,white_level,label\na.tif,,sea\nb.tif,1020,sea\n")
    index(source / "m.csv")
    hits = Archive(store).query(deep, window=(0, 0, 64, 64), k=2, overlapping=True).hits
    assert {(hit.scene, hit.label) for hit in hits} == {("a", "sea"), ("b", "sea")}
    assert hits[1].distance < 1e-4
    assert index(source / "m.csv", labels="scene").indexed == 0
    assert {hit.label for hit in Archive(store).query_tile("a", overlapping=True).hits} == {"a", "b"}


def test_nodata_tiles_are_dropped_and_a_border_barely_shows(index, source, store):
    left, right, _ = pair(0, (128, 256))
    save(source / "whole.tif", right)
    right[:, :140] = left[:, :140] = 0
    save(source / "cut" / "left.tif", left, nodata=0)
    save(source / "cut" / "right.tif", right, nodata=0)
    assert index(tile=128).items == 3
    archive = Archive(store)
    nearest = archive.query_tile("cut", 128, 0, method="GG").hits[1]
    assert (nearest.scene, nearest.x) == ("whole", 128)
    assert nearest.distance < 0.05
    assert archive.query_tile("cut", 128, 0).hits[0].distance < 1e-6


def test_a_stereo_method_needs_pairs(index, source):
    save(source / "a.png", texture(0))
    with pytest.raises(WavdexError, match="needs stereo pairs"):
        index(methods=["GG-RL"])
