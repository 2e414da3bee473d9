"""Stores that release 9f400ec wrote, in format 1."""

import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from conftest import contents, opened_by_xarray
from format1.write import METHODS, MODIFIED, STORES, TOP
from scenes import load, save, texture
from wavcore import Archive, WavdexError
from wavcore.indexing import batch
from wavcore.indexing.upkeep import verify
from wavcore.store.root import Store
from wavflows import remove

SCENES = ["cameras", "collared", "colour", "deep", "pair"]


@pytest.fixture(autouse=True)
def unpacked(tmp_path, source):
    """As if the source had been moved here."""
    shutil.unpack_archive(Path(__file__).parents[1] / "format1/stores.zip", tmp_path)
    for file in source.rglob("*.tif"):
        os.utime(file, (MODIFIED, MODIFIED))


@pytest.fixture
def files_read(monkeypatch):
    read, scenes = batch._read_scene, set()
    monkeypatch.setattr(
        batch, "_read_scene", lambda *given: (scenes.add(given[1][0][0].scene.id), read(*given))
    )
    return scenes


def answer(store, source, method):
    views = source / "cameras/left.tif", source / "cameras/right.tif"
    hits = Archive(store).query(*views, window=(64, 64, 64, 64), method=method, rerank=False).hits
    return {(hit.scene, hit.x, hit.y): hit.distance for hit in hits}


def released_answer(store, method):
    hits = json.loads((store.parent / "answers.json").read_text())[f"{store.name} {method}"]
    return pytest.approx({tuple(place): distance for *place, distance in hits}, rel=0.02, abs=0.02)


def finds_a_fainter_copy(store, source):
    hit = Archive(store).query(load(source / "deep.tif")[0, :64, 64:] * 0.01 + 40, method="wavcov").hits[0]
    return (hit.scene, hit.x, hit.y, hit.distance < 0.02) == ("deep", 64, 0, True)


@pytest.mark.parametrize("name", STORES)
def test_it_answers_as_it_did(tmp_path, source, name):
    store = tmp_path / name
    for method in METHODS:
        assert answer(store, source, method) == released_answer(store, method)
    info = Archive(store).info()
    assert (info["format"], info["scenes"], info["white_levels"]["uint16"]) == (1, 5, 4095)
    assert (verify(Store(store)), finds_a_fainter_copy(store, source)) == ([], False)


@pytest.mark.parametrize("name", STORES)
def test_the_next_run_ends_as_a_fresh_one(index, tmp_path, source, store, name, files_read):
    report = index(store=tmp_path / name)
    assert (report.scenes, report.failed, report.unlisted) == (5, {}, [])
    assert files_read == (set(SCENES) if name == "bare" else {"collared"})
    assert index(store=tmp_path / name).indexed == 0
    index(methods=[*METHODS, "wavkind"], resolution=0, **STORES[name])
    assert contents(tmp_path / name).keys() == contents(store).keys()
    for method in METHODS:
        fresh = answer(store, source, method)
        assert answer(tmp_path / name, source, method) == pytest.approx(fresh, rel=0.1, abs=0.02)
    assert (Archive(tmp_path / name).info()["format"], verify(Store(tmp_path / name))) == (2, [])


@pytest.mark.parametrize("name", ["whole", "quantized"])
def test_coefficients_suffice_with_the_source_offline(index, tmp_path, source, name, files_read):
    report = index(TOP / "source", tmp_path / name)
    assert (report.indexed, report.unreachable, report.failed, files_read) == (5, SCENES, {}, set())
    assert finds_a_fainter_copy(tmp_path / name, source)
    assert index(store=tmp_path / name).items == report.items - 2  # those of the collar
    assert files_read == {"collared"}


@pytest.mark.parametrize("name", ["whole", "quantized"])
def test_a_kill_at_any_point_of_the_migration_loses_nothing(index, tmp_path, source, name, monkeypatch):
    """Each attempt goes on from what the last one left, and is allowed more writes."""
    store, rename = tmp_path / name, Path.replace
    index(TOP / "source", shutil.copytree(store, tmp_path / "clean"))

    def attempt(writes):
        with monkeypatch.context() as patch, suppress(ZeroDivisionError):
            made = count()
            patch.setattr(Path, "replace", lambda *paths: (1 / (next(made) < writes), rename(*paths))[1])
            index(TOP / "source", store)

    for attempts in count():
        attempt(writes=2 + attempts**2 * 3)
        if Store(store).record.format == 2:
            break
        assert answer(store, source, "wavcov") == released_answer(store, "wavcov")
    assert attempts > 4
    assert (contents(store), verify(Store(store))) == (contents(tmp_path / "clean"), [])
    assert "maps" in opened_by_xarray(store / "batches")
    assert Archive(store).rebuild("pair").keys() == Archive(tmp_path / "clean").rebuild("pair").keys()


def test_without_coefficients_or_files_new_scenes_join_the_old_signatures(index, tmp_path, source):
    store, twin = tmp_path / "bare", save(tmp_path / "more/twin.tif", load(source / "colour.tif"), tiled=True)
    assert index(twin.parent, store).blocking_upgrade == SCENES
    assert [hit.distance for hit in Archive(store).query_tile("twin", k=2).hits] == [0, 0]
    assert not finds_a_fainter_copy(store, source)
    remove(store, ["pair"])
    assert Archive(store).query_tile("colour").hits[1].distance == 0
    report = index(source, store)
    assert (report.scenes, report.blocking_upgrade, finds_a_fainter_copy(store, source)) == (6, [], True)


def test_a_scene_that_fails_on_the_way_is_not_lost(index, tmp_path, source):
    os.truncate(source / "deep.tif", 9000)
    with pytest.raises(WavdexError, match="'deep' could not be brought up to date"):
        index(store=tmp_path / "bare")
    assert answer(tmp_path / "bare", source, "wavcov") == released_answer(tmp_path / "bare", "wavcov")
    report = index(store=tmp_path / "whole")
    assert (report.scenes, report.outdated) == (5, ["deep"])
    hit = Archive(tmp_path / "whole").query(texture(4, grain=0.6)[:64, :64]).hits[0]
    assert (hit.scene, hit.distance < 0.02) == ("deep", True)


def test_a_copy_with_other_times_is_taken_for_the_same_archive(index, tmp_path, source):
    copy = shutil.copytree(source, tmp_path / "copy", copy_function=shutil.copy)
    assert (index(copy, tmp_path / "whole").scenes, finds_a_fainter_copy(tmp_path / "whole", source)) == (
        5,
        True,
    )
