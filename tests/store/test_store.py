import json

import numpy as np
import pyarrow.parquet as parquet
import pytest
import shapely
import zarr
from rasterio.transform import from_origin

from conftest import opened_by_xarray
from scenes import pair, save, save_pair, save_pairs, texture
from wavcore import Archive, WavdexError
from wavcore.methods import GG_RIGHT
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
    segment = root[f"segments/{record['contents']['segments'][0]['name']}/arrays"]
    assert segment["box"][:, :2].tolist() == [[0, 0], [64, 0], [0, 64], [64, 64]]
    np.testing.assert_array_equal(segment["gg-right"][:], Archive(store).snapshot.signatures(GG_RIGHT))

    ((_, batch),) = root["batches"].groups()
    y, x = np.indices((64, 64))
    lefts = np.stack([x, y, batch["disparity"][1] / 32, x * 0 + 1], axis=-1) @ batch["maps"][1, 0]
    assert np.median(np.abs(lefts - (64 + x + truth[:64, 64:]))) < 0.25
    stored = batch["coefficients/right"]
    packed = PackedSubbands(stored["codes"][:], stored["steps"][:], np.array(stored.attrs["shapes"]))
    np.testing.assert_allclose(reconstruct(packed.unpack())[1], right[:64, 64:], atol=0.05)


@pytest.mark.parametrize("settings", [{}, {"quantizer": "dpq", "rate": 1}])
def test_xarray_opens_every_array(index, evaluate, source, store, settings):
    index(save_pairs(source, 2), **settings)
    evaluate(matrix=True)
    found = opened_by_xarray(store)
    assert found["gg-right"] == ("tile", "gg-right_band", "gg-right_parameter")
    assert {"places", "box", "axes", "neighbours", "side" if settings else "codes"} <= found.keys()


def test_the_tables_are_geoparquet(index, source, store):
    save(source / "on.tif", texture(0), crs="EPSG:4326", transform=from_origin(2, 49, 1e-5, 1e-5))
    save(source / "off.tif", texture(1))
    index(resolution=0)
    scenes, tiles = (
        parquet.read_table(min(store.glob(f"*/*/{name}.parquet"))) for name in ("scenes", "tiles")
    )
    for table in (scenes, tiles):
        geo = json.loads(table.schema.metadata[b"geo"])
        assert geo["columns"][geo["primary_column"]]["encoding"] == "WKB"
    assert scenes.select(["id", "first_tile", "tiles"]).to_pydict() == {
        "id": ["off", "on"],
        "first_tile": [0, 4],
        "tiles": [4, 4],
    }
    (_, outline), shapes = (shapely.from_wkb(each["geometry"].to_pylist()) for each in (scenes, tiles))
    assert (tiles["tile_id"].to_pylist(), shapes[:4].tolist()) == (list(range(8)), [None] * 4)
    assert outline.bounds == pytest.approx((2, 49 - 128e-5, 2 + 128e-5, 49), abs=1e-8)
    assert shapes[5].bounds == pytest.approx((2 + 64e-5, 49 - 64e-5, 2 + 128e-5, 49), abs=1e-8)


def test_a_record_that_breaks_the_schema_is_named(index, source, store):
    index(save_pairs(source, 1))
    (store / "zarr.json").write_text(
        (store / "zarr.json").read_text().replace('"snapshot": 1', '"snapshot": []')
    )
    with pytest.raises(WavdexError, match="snapshot in its record"):
        Archive(store)


@pytest.mark.parametrize("shape", [(512, 512), (375, 450), (257, 257)])
def test_it_takes_at_most_eight_bytes_per_pixel(index, source, store, shape):
    save_pair(source / "a", 0, shape=shape)
    index(tile=256, methods=["SIRV-RDCL-3N-GG-D-1", "GG-RL-GG-D", "BGG-RDCL-2"])
    assert Archive(store).info()["bytes_per_pixel"] <= 8


@pytest.mark.parametrize(("tile", "most"), [(128, 8.5), (256, 8)])
def test_so_do_colour_pairs_with_the_default_methods(index, source, store, tile, most):
    for side, view in zip(("left", "right"), pair(0, (1024, 1024)), strict=False):
        save(source / "a" / f"{side}.tif", np.stack([view, view // 2, view.T]))
    index(tile=tile)
    assert Archive(store).info()["bytes_per_pixel"] <= most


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
    (chunk,) = store.glob("segments/*/arrays/wavkind-texture/c.*")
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
