import json

import numpy as np
import pytest
import zarr

from scenes import pair, save, save_pair, save_pairs, texture
from wavcore import Archive, WavdexError
from wavcore.store import arrays
from wavcore.store.root import Store
from wavcore.transforms import PackedSubbands, reconstruct


def test_plain_zarr_reads_everything(index, source, store):
    save_pair(source / "a", 0, grain=1.5)
    _, right, truth = pair(0, grain=1.5)
    index()
    root = zarr.open_group(store, mode="r")
    record = root.attrs["wavdex"]
    assert (record["format"], record["settings"]["tile"]) == (2, 64)
    snapshot = root[f"snapshots/{record['snapshot']}"]
    assert snapshot["scenes/id"][:].tolist() == ["a"]
    assert snapshot["tiles"][:, :3].tolist() == [[0, 0, 0], [0, 64, 0], [0, 0, 64], [0, 64, 64]]
    assert snapshot["signatures/sirv-rdcl-3n"].shape == (4, 9, 38)

    ((_, batch),) = root["batches"].groups()
    y, x = np.indices((64, 64))
    lefts = np.stack([x, y, batch["disparity"][1] / 32, x * 0 + 1], axis=-1) @ batch["maps"][1, 0]
    assert np.median(np.abs(lefts - (64 + x + truth[:64, 64:]))) < 0.25
    stored = batch["coefficients/right"]
    packed = PackedSubbands(stored["codes"][:], stored["steps"][:], np.array(stored.attrs["shapes"]))
    np.testing.assert_allclose(reconstruct(packed.unpack())[1], right[:64, 64:], atol=0.05)


@pytest.mark.parametrize("shape", [(512, 512), (375, 450), (257, 257)])
def test_it_takes_at_most_eight_bytes_per_pixel(index, source, store, shape):
    save_pair(source / "a", 0, shape=shape)
    index(tile=256, methods=["SIRV-RDCL-3N-GG-D-1", "GG-RL-GG-D", "BGG-RDCL-2"])
    assert Archive(store).info()["bytes_per_pixel"] <= 8


@pytest.mark.parametrize("tile", [128, 256])
def test_so_do_colour_pairs_with_the_default_methods(index, source, store, tile):
    for side, view in zip(("left", "right"), pair(0, (1024, 1024)), strict=False):
        save(source / "a" / f"{side}.tif", np.stack([view, view // 2, view.T]))
    index(tile=tile)
    assert Archive(store).info()["bytes_per_pixel"] <= 8


def test_every_chunk_of_a_cold_array_leaves_the_cache_and_stays_whole(tmp_path, monkeypatch):
    advised, uncache, values = set(), arrays.uncache, np.arange(600, dtype=np.int16).reshape(25, 4, 6)
    monkeypatch.setattr(arrays, "uncache", lambda file: (advised.add(file), uncache(file)))
    arrays.write(tmp_path / "warm", values, rows_per_chunk=2)
    arrays.write(tmp_path / "cold", values, rows_per_chunk=2, cold=True)
    assert len(advised) == 13
    assert advised == set(map(str, tmp_path.glob("cold/c.*")))
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "cold")[:], values)


def test_a_folder_with_other_files_is_left_alone(index, source):
    save_pairs(source, 1)
    with pytest.raises(WavdexError, match="not a wavdex store"):
        index(store=source)
    assert [path.name for path in source.iterdir()] == ["s0"]


def test_another_zarr_group_is_not_a_store(store):
    zarr.open_group(store, mode="w")
    with pytest.raises(WavdexError, match="not a wavdex store"):
        Store(store)


def test_a_newer_format_is_refused(index, source, store):
    index(save_pairs(source, 1))
    metadata = json.loads((store / "zarr.json").read_text())
    metadata["attributes"]["wavdex"]["format"] += 1
    (store / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(WavdexError, match="newer wavdex"):
        Archive(store)


@pytest.mark.parametrize("damage", ["missing", "flipped", "cut"])
def test_a_damaged_chunk_is_an_error_and_never_zeros(index, source, store, damage):
    save(source / "a.png", texture(0))
    index()
    chunk = store / "snapshots/1/signatures/wavcov-texture/c.0.0.0"
    content = chunk.read_bytes()
    chunk.unlink()
    if damage != "missing":
        chunk.write_bytes(content[:-9] if damage == "cut" else bytes([content[0] ^ 1]) + content[1:])
    with pytest.raises(WavdexError, match="damaged"):
        Archive(store).query_tile("a")


def test_there_is_one_writer_but_queries_go_on(index, source, store):
    index(save_pairs(source, 1))
    with Store(store).locked():
        with pytest.raises(WavdexError, match="Another run"):
            index()
        assert Archive(store).query_tile("s0").hits


def test_an_open_archive_keeps_its_snapshot_through_a_run(index, source, store):
    index(save_pairs(source, 1))
    archive = Archive(store)
    save_pair(source / "new", 5)
    index()
    assert len(archive.query_tile("s0").hits) == 4
    assert len(Archive(store).query_tile("s0").hits) == 8
