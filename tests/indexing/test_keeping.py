"""Nothing leaves a store unless the user asked for it, and nothing unchanged is computed twice."""

import os
import shutil
import subprocess
import sys

import pytest
import zarr

from conftest import contents, wavdex
from scenes import save, save_pair, texture
from wavcore import Archive, WavdexError
from wavcore.describe import patch
from wavcore.indexing import survey
from wavcore.indexing.upkeep import verify
from wavcore.rasters import tiling
from wavcore.store.root import Store
from wavflows import remove

ROWS = ["a,source/a.tif", "b,source/b.tif", "c,source/mount/c.tif"]


@pytest.fixture(autouse=True)
def three_scenes(tmp_path):
    for seed, row in enumerate(ROWS):
        save(tmp_path / row[2:], texture(seed))


@pytest.fixture
def manifest(tmp_path):
    def write(rows=ROWS, header="id,left"):
        (tmp_path / "m.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "m.csv"

    return write


def ids(store):
    return sorted({scene for scene, *_ in contents(store)})


def test_unlisted_scenes_stay_until_pruned(index, manifest, store):
    index(manifest())
    before = contents(store)
    for _ in range(2):
        report = index(manifest(ROWS[:1]))
        assert (report.unlisted, report.removed, contents(store)) == (["b", "c"], [], before)
    report = index(manifest(ROWS[:1]), prune=True)
    assert (report.unlisted, report.removed, ids(store)) == ([], ["b", "c"], ["a"])


def test_an_empty_mount_point(index, source, store, tmp_path):
    index()
    (source / "mount/c.tif").rename(tmp_path / "c.tif")
    assert (index().unlisted, ids(store)) == (["mount/c"], ["a", "b", "mount/c"])
    (tmp_path / "c.tif").rename(source / "mount/c.tif")
    assert (index().indexed, index().unlisted) == (0, [])


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_wrong_prefix_is_refused_even_with_prune(index, manifest, store, with_ids):
    rows, header = (ROWS, "id,left") if with_ids else ([row[2:] for row in ROWS], "left")
    index(manifest(rows, header))
    before = contents(store)
    with pytest.raises(WavdexError, match="3 of the 3 scenes"):
        index(manifest([row.replace("source", "sauce") for row in rows], header), prune=True)
    assert contents(store) == before


def test_a_file_offline_while_a_column_is_added(index, manifest, source, store, tmp_path):
    index(manifest())
    (source / "mount").rename(tmp_path / "away")
    wider = manifest([f"{row},1000,new" for row in ROWS], "id,left,white_level,kind")
    report = index(wider, prune=True)
    assert (report.indexed, report.unreachable, report.failed, report.scenes) == (2, ["c"], {}, 3)
    assert Archive(store).query_tile("c").hits[0].properties == {"kind": "new"}
    (tmp_path / "away").rename(source / "mount")
    assert index(wider).indexed == 1


@pytest.mark.parametrize("fault", ["cut", "text", "tiny", "empty"])
def test_a_failed_replacement_leaves_the_stored_scene(index, source, store, monkeypatch, fault):
    monkeypatch.setattr(tiling, "BLOCK", 128)
    index(methods=["GG"])
    before, file = contents(store), source / "a.tif"
    save(file, texture(7, (9, 9) if fault == "tiny" else (300, 300)) * (fault != "empty"), nodata=0)
    if fault in ("cut", "text"):  # the first blocks of a file cut short can be read
        os.truncate(file, 70_000 if fault == "cut" else 3)
    report = index(prune=True, methods=["GG"])
    assert (list(report.failed), report.outdated, contents(store)) == (["a"], ["a"], before)
    again = index(methods=["SIRV-3N"])
    assert (again.failed, again.set_aside, verify(Store(store))) == ({}, ["a"], [])
    assert Archive(store).query(texture(0)[:64, :64], method="SIRV-3N").hits[0].scene == "a"
    save(file, texture(7))
    assert (index(methods=["GG"]).indexed, Archive(store).info()["failed"]) == (1, [])
    assert Archive(store).query(texture(7)[:64, :64]).hits[0].scene == "a"


def test_a_pair_that_loses_a_view_stays(index, source, store):
    for name in ("p", "q"):
        save_pair(source / name, ord(name))
    index()
    (source / "p/right.tif").unlink()
    assert (index().unlisted, "p" in ids(store)) == (["p"], True)


def test_remove(index, source, store):
    index()
    assert "Did you mean 'mount/c'" in wavdex("remove", store, "a", "mount/d", status=1).stderr
    assert wavdex("remove", store, "a", "mount/c").stdout == "Removed 2 scenes.\n"
    assert (ids(store), verify(Store(store)), (source / "a.tif").exists()) == (["b"], [], True)
    remove(store, "b")
    assert (Archive(store).info()["scenes"], [*store.glob("batches/*/")]) == (0, [])
    assert index().indexed == 3
    with pytest.raises(WavdexError, match="Nothing has been indexed"):
        remove(source / "nowhere", "a")
    assert not (source / "nowhere").exists()


def test_the_command_counts_what_is_no_longer_listed(index, source, store):
    index()
    (source / "a.tif").unlink()
    assert "no longer lists 1 stored scene" in wavdex("index", source, store, "--no-monitor").stdout
    assert "Removed 1 scene" in wavdex("index", source, store, "--prune", "--no-monitor").stdout


@pytest.mark.parametrize("original", ["stays", "goes"])
def test_a_copied_source_is_not_computed_again(index, source, store, tmp_path, original):
    index()
    copy = shutil.copytree(source, tmp_path / "copy", copy_function=shutil.copy)
    if original == "goes":
        shutil.rmtree(source)
    save(copy / "b.tif", texture(8))
    report = index(copy)
    assert (report.indexed, report.scenes, report.unlisted) == (1, 3, [])
    assert all(scene.paths[0].startswith(str(copy)) for scene in Archive(store).snapshot.scenes)
    (copy / "a.tif").unlink()
    assert index(copy, prune=True).removed == ["a"]


def test_a_touched_file_is_not_computed_again_but_one_changed_pixel_is(index, source):
    index()
    (source / "a.tif").touch()
    assert index().indexed == 0
    pixels = texture(0)
    pixels[70, 70] += 1
    save(source / "a.tif", pixels)
    assert index().indexed == 1


def test_pruning_spares_another_source_that_shares_a_scene(index, source, store, tmp_path):
    index()
    shutil.copy(source / "a.tif", save(tmp_path / "other/d.tif", texture(9)).parent)
    assert (index(tmp_path / "other", prune=True).removed, ids(store)) == ([], ["a", "b", "d", "mount/c"])
    shutil.copy(source / "b.tif", save(tmp_path / "third/deep/e.tif", texture(8)).parent)
    index()
    report = index(tmp_path / "third", prune=True)
    assert (report.indexed, {"b", "deep/b"} <= {*ids(store)}) == (1, True)


@pytest.mark.parametrize("folder", ["same", "copy"])
def test_columns_survive_a_run_on_the_bare_folder(index, manifest, source, store, tmp_path, folder):
    rows = ["harbour,source/a.tif,coast,WV3,", "b,source/b.tif,,GF7,1000"]
    index(manifest(rows, "id,left,label,sensor,white_level"))
    bare = (
        source if folder == "same" else shutil.copytree(source, tmp_path / "copy", copy_function=shutil.copy)
    )
    assert (index(bare).indexed, index(bare).indexed, ids(store)) == (1, 0, ["b", "harbour", "mount/c"])
    (hit,) = Archive(store).query(texture(5), where=["sensor=WV3"], k=1).hits
    assert (hit.scene, hit.label, Archive(store).snapshot.scenes[0].white_level) == ("harbour", "coast", 1000)
    (bare / "b.tif").unlink()
    assert index(bare, prune=True).removed == ["b"]


def test_a_manifests_pair_is_not_indexed_again_as_two_images(index, manifest, source, store):
    for view, name in zip(save_pair(source, 4), ("fore", "aft"), strict=True):
        view.rename(source / f"{name}.tif")
    index(manifest(["p,source/fore.tif,source/aft.tif"], "id,left,right"))
    assert (index().pairs, ids(store)) == (1, ["a", "b", "mount/c", "p"])


def test_results_outlive_their_snapshot_and_strays_are_left_alone(index, evaluate, source, store):
    index(methods=["GG"])
    report = evaluate()
    save(store / "snapshots/my notes/a.png", texture(0))
    for seed in range(3):
        save(source / f"{seed}.tif", texture(10 + seed))
        index()
    assert zarr.open_group(report.results / "GG", mode="r").attrs["arr"] == report.methods["GG"].arr
    old = zarr.open_group(report.results.parent, mode="r")
    assert (old["scenes/id"][old["tiles"][-1][0]], "signatures" in old) == ("mount/c", False)
    assert sorted(path.name for path in store.glob("snapshots/*/")) == ["1", "my notes"]


@pytest.mark.parametrize(("error", "tried_again"), [(ValueError, False), (MemoryError, True)])
@pytest.mark.parametrize(
    ("owner", "name"), [(survey, "unused_cameras"), (patch, "mostly_data"), (patch, "standard_grey")]
)
def test_any_error_fails_one_scene(index, monkeypatch, owner, name, error, tried_again):
    work, errors = getattr(owner, name), [error("unforeseen")]

    def fail_once(*given):
        if errors:
            raise errors.pop()
        return work(*given)

    monkeypatch.setattr(owner, name, fail_once)
    report = index()
    assert (report.scenes, list(report.failed.values())) == (2, [f"{error.__name__}: unforeseen"])
    assert index().scenes == 2 + tried_again


def test_missing_files_never_reach_a_worker(index, manifest, store, monkeypatch):
    rows = [f"{number},gone/{number}.tif" for number in range(500)]
    assert "500 of the 500" in wavdex("index", manifest(rows), store, status=1).stderr
    with pytest.raises(WavdexError, match="1,001 of the 1,004"):
        index(
            manifest([*ROWS, *(f"{number},gone/{number}.tif" for number in range(1001))]), store.parent / "b"
        )
    assert not store.exists()
    inspect, seen = survey._inspect, []
    monkeypatch.setattr(survey, "_inspect", lambda *given: (seen.append(given[0].id), inspect(*given))[1])
    assert (len(index(manifest([*rows, ROWS[0]])).failed), seen) == (500, ["a"])


LOGGING = """
import logging, logging.handlers, sys, wavflows

def state():
    return logging.root.level, logging.root.handlers[:], logging.getHandlerNames() & {"own"}

if __name__ == "__main__":
    logging.basicConfig(filename="run.log", filemode="w", level=logging.INFO, format="%(name)s %(message)s")
    logging.root.handlers[0].name = "own"
    held = logging.handlers.MemoryHandler(99, target=logging.FileHandler("held.log", "w"))
    logging.getLogger("app").addHandler(held)
    before = state()
    logging.getLogger("app").info("before")
    wavflows.index(*sys.argv[1:], tile=64, methods=["GG"], workers=1)
    logging.getLogger("app").info("after")
    assert state() == before
"""


@pytest.mark.xdist_group("processes")
def test_a_monitored_run_leaves_the_callers_logging(source, store, tmp_path):
    (tmp_path / "app.py").write_text(LOGGING)
    subprocess.run([sys.executable, "app.py", source, store], cwd=tmp_path, check=True)
    lines = (tmp_path / "run.log").read_text().splitlines()
    assert [line for line in lines if line.startswith("app")] == ["app before", "app after"]
    assert (tmp_path / "held.log").read_text() == "before\nafter\n"
