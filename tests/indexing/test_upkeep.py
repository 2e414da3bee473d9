"""Damage, full disks, passing outages and old data. Each ends as a clean run would."""

import errno
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from conftest import contents, wavdex
from scenes import save, save_pair, save_pairs, texture
from wavcore import Archive, WavdexError
from wavcore.indexing import batch, survey
from wavcore.indexing.upkeep import verify
from wavcore.locations import listing
from wavcore.store.root import Store


def spoil(path, how):
    content = path.read_bytes()
    path.unlink()
    if how != "missing":
        path.write_bytes(content[:-9] if how == "cut" else bytes([content[0] ^ 1]) + content[1:])


@pytest.mark.parametrize("how", ["missing", "flipped", "cut"])
@pytest.mark.parametrize(
    "pattern",
    [
        "batches/*/coefficients/right/codes/c.*",
        "batches/*/signatures/gg-right/c.*",
        "batches/*/disparity/zarr.json",
        "batches/*/zarr.json",
        "scenes/*/scenes.parquet",
        "segments/*/arrays/gg-right/c.*",
        "segments/*/zarr.json",
        "metrics/*/zarr.json",
    ],
)
def test_verify_finds_damage_and_indexing_repairs_it(index, source, store, pattern, how):
    index(save_pairs(source, 2), methods=["GG-RL-GG-D"])
    before = contents(store)
    assert verify(Store(store)) == []
    spoil(min(store.glob(pattern)), how)
    assert "damaged" in verify(Store(store))[0]
    assert index(methods=["GG"]).indexed <= 1
    assert (verify(Store(store)), contents(store)) == ([], before)


@pytest.mark.parametrize(("how", "methods"), [("missing", []), ("flipped", ["SIRV-3N"])])
def test_indexing_alone_repairs_what_it_meets(index, source, store, how, methods):
    index(save_pairs(source, 2))
    chunks = list(store.glob("batches/*/coefficients/right/codes/c.*"))
    assert len(chunks) == 2
    for chunk in chunks:
        spoil(chunk, how)
    index(methods=methods)
    assert verify(Store(store)) == []


def test_a_damaged_batch_is_kept_while_its_source_is_away(index, source, store, tmp_path):
    index(save_pairs(source, 1))
    spoil(min(store.glob("batches/*/occluded/c.*")), "missing")
    source.rename(tmp_path / "away")
    save(tmp_path / "more/a.png", texture(0))
    assert index(tmp_path / "more").scenes == 2
    assert Archive(store).rebuild("a")
    (tmp_path / "away").rename(source)
    assert index().indexed == 1
    assert verify(Store(store)) == []


def test_the_verify_command(index, source, store):
    index(save_pairs(source, 1), quantizer="uq", rate=1)
    assert "sound" in wavdex("verify", store).stdout
    spoil(min(store.glob("batches/*/coefficients/right/words/c.*")), "flipped")
    assert "coefficients/right/words" in wavdex("verify", store, status=1).stdout


@pytest.mark.parametrize("room", [0, 1, 9, 16, 22, 28])
def test_a_full_disk_leaves_the_last_snapshot(index, source, store, tmp_path, monkeypatch, room):
    index = partial(index, methods=["GG"])
    index(save_pairs(source, 1))
    before, writes, replace = contents(store), iter(range(room)), Path.replace
    save_pairs(source / "more", 1, seed=9)

    def until_full(draft, target):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", until_full)
        with pytest.raises(OSError, match="No space"):
            index()
    assert contents(store) == before
    index()
    index(store=tmp_path / "fresh")
    assert (contents(store), verify(Store(store))) == (contents(tmp_path / "fresh"), [])


@pytest.mark.parametrize("stage", ["survey", "read"])
def test_a_source_that_goes_away_mid_run_loses_nothing(index, source, store, tmp_path, monkeypatch, stage):
    index(save_pairs(source, 1))
    save_pair(source / "new", 5)
    table, name = (vars(survey), "_inspect") if stage == "survey" else (vars(batch), "_read")
    work = table[name]
    with monkeypatch.context() as patch:
        patch.setitem(table, name, lambda *given: (source.rename(tmp_path / "away"), work(*given)))
        report = index()
    assert (report.scenes, list(report.failed)) == (1, ["new"])
    (tmp_path / "away").rename(source)
    assert index().scenes == 2


def test_a_file_still_being_copied_is_picked_up_next_time(index, source):
    whole = save(save_pairs(source, 1) / "late.tif", texture(0)).read_bytes()
    (source / "late.tif").write_bytes(whole[: len(whole) // 2])
    assert "late.tif" in index().failed["late"]
    (source / "late.tif").write_bytes(whole)
    assert index().scenes == 2


@pytest.mark.parametrize("settings", [{}, {"quantizer": "dpq", "rate": 2}])
def test_old_data_is_reclaimed(index, source, store, tmp_path, settings):
    def size(store):
        return sum(stamp[0] for stamp in listing(store / "batches").values())

    index(save_pairs(source, 5), workers=1, **settings)
    for name in ("s0", "s3"):
        shutil.rmtree(source / name)
    assert index(prune=True).indexed == 0
    index(store=tmp_path / "fresh", workers=1, **settings)
    assert size(store) == pytest.approx(size(tmp_path / "fresh"), rel=0.001)
    assert (contents(store), verify(Store(store))) == (contents(tmp_path / "fresh"), [])
    np.testing.assert_array_equal(
        *(Archive(each).rebuild("s4")["heights"] for each in (store, tmp_path / "fresh"))
    )


def test_signatures_only(index, source, store, tmp_path):
    index(save_pairs(source, 2), signatures_only=True)
    assert {path.name for path in store.glob("batches/*/*")} == {"zarr.json", "signatures", "places"}
    with pytest.raises(WavdexError, match="kept no coefficients"):
        Archive(store).rebuild("s0")
    methods = index(methods=["BGG-RDCL-2"]).methods
    index(store=tmp_path / "full", methods=methods)
    assert contents(store) == contents(tmp_path / "full")


def test_an_open_archive_outlives_its_snapshot(index, source, store):
    index(save_pairs(source, 1))
    archive = Archive(store)
    for count in (2, 3):
        save_pair(source / f"more{count}", count)
        index()
    assert len(archive.query_tile("s0").hits) == 12
