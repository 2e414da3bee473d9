"""A store that gains and loses scenes night after night, with the sizes that matter lowered."""

import shutil
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import contents
from scenes import save, save_pair, texture
from wavcore import Archive
from wavcore.indexing import learning, segmenting
from wavcore.indexing.merging import to_merge
from wavcore.indexing.pieces import Axis, shares
from wavcore.indexing.upkeep import verify
from wavcore.locations import listing
from wavcore.methods import sketches
from wavcore.sources.scenes import Scene
from wavcore.store.root import Store
from wavcore.store.tables import Entry
from wavflows import remove


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(learning, "SMALL", 0)
    monkeypatch.setattr(sketches, "LARGE", 10)


def add(source, *numbers, side=128):
    for number in numbers:
        save(source / f"{number:02}.tif", texture(number, (side, side), 0.6 + number % 7 / 4))
    return source


def tile_ids(store):
    snapshot = Archive(store).snapshot
    rows = np.arange(snapshot.count)
    places = ((snapshot.scene_ids[scene], x, y) for scene, x, y, *_ in snapshot.tiles().tolist())
    return dict(zip(places, snapshot.numbering.ids(rows).tolist(), strict=True))


def state(store):
    return Store(store).record.contents


def test_a_tile_keeps_its_id_and_no_id_is_given_twice(index, source, store):
    index(add(source, 5, 6, 7), methods=["GG"])
    first = tile_ids(store)
    remove(store, "07")
    (source / "07.tif").unlink()
    save(source / "06.tif", texture(99))
    index(add(source, 1), methods=["wavcov"], relearn=True)
    now = tile_ids(store)
    assert {place for place in now if now[place] == first.get(place)} == {p for p in first if p[0] == "05"}
    assert sorted(set(now.values()) - set(first.values())) == list(range(12, 20))


def test_adding_a_scene_rewrites_nothing_and_opens_no_old_batch(large, index, source, store):
    index(add(source, *range(8)), methods=["wavcov"])
    for record in (records := list(store.glob("batches/*/signatures/*/c.*"))):
        record.write_bytes(bytes(record.stat().st_size))
    before = listing(store)
    assert index(add(source, 8), methods=["wavcov"]).indexed == 1
    after = listing(store)
    assert {name for name in before if before[name] != after.get(name)} <= {"zarr.json", ".lock"}
    assert records
    assert Archive(store).query(source / "08.tif", window=(64, 0, 64, 64)).hits[0].scene == "08"


def test_nightly_segments_merge_and_the_metric_waits_for_a_doubling(large, index, source, store, tmp_path):
    index = partial(index, methods=["wavcov"])
    index(add(source, 0, side=384))
    metrics, segments = [state(store).metric], []
    for night in range(1, 10):
        index(add(source, night))
        metrics.append(state(store).metric)
        segments.append(len(state(store).segments))
        assert Archive(store).query_tile(f"{night // 2:02}", 70, 0).hits[0].distance == 0
    assert segments == [2, 3, 4, 2, 3, 4, 5, 3, 1]
    assert [each == metrics[0] for each in metrics] == [True] * 9 + [False]
    index(add(source, 10))
    index(relearn=True)
    index(store=tmp_path / "fresh")
    assert (contents(store), verify(Store(store))) == (contents(tmp_path / "fresh"), [])
    index(add(source, 11))
    assert len(list(store.glob("segments/*/"))) == 2


def test_retired_tiles_are_never_found_and_go_when_they_are_many(large, index, source, store):
    index(add(source, *range(10)), methods=["wavcov"])
    (segment,), query = state(store).segments, texture(3, grain=1.35)[:64, :64]
    assert Archive(store).query(query).hits[0].scene == "03"
    remove(store, "03")
    assert state(store).segments == [segment]
    assert {hit.scene for hit in Archive(store).query(query, k=99).hits} == {
        f"0{n}" for n in range(10) if n != 3
    }
    remove(store, ["04", "08"])
    assert [each.ids for each in state(store).segments] == [[(0, 12), (20, 32), (36, 40)]]


def test_a_first_pair_brings_its_terms_into_a_large_store(large, index, source, store):
    index(add(source, *range(8)), methods=["wavcov"])
    save_pair(source / "pair", 0)
    index(methods=["wavcov"])
    assert {hit.scene for hit in Archive(store).query_tile("pair", relief=1).hits} == {"pair"}


def test_a_scene_may_span_segments(index, source, store, tmp_path, monkeypatch):
    index(add(source, 0, 1, side=320), tmp_path / "whole", methods=["wavcov"])
    monkeypatch.setattr(segmenting, "SEGMENT_TILES", 12)
    index(methods=["wavcov"])
    assert (len(state(store).segments), contents(store)) == (5, contents(tmp_path / "whole"))


def test_ten_steps_rank_as_well_as_one(large, index, evaluate, source, store, tmp_path):
    for step in range(10):
        index(add(source, step, side=256), methods=["wavcov"], workers=1)
    index(store=tmp_path / "once", methods=["wavcov"])
    assert contents(store) != contents(tmp_path / "once")
    steps, once = (evaluate(each).methods["wavcov"].anmrr for each in (store, tmp_path / "once"))
    assert steps < once + 0.005


def test_a_copy_of_the_store_works_alone(large, index, source, store, tmp_path):
    index(add(source, *range(4)), methods=["GG"])
    moved = shutil.move(store, tmp_path / "moved")
    assert index(add(source, 4), moved, methods=["GG"]).indexed == 1
    assert Archive(moved).query_tile("00").hits[0].scene == "00"


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=400))
def test_merging_keeps_parts_few_and_writes_each_row_seldom(nights):
    parts, written = [], 0
    for rows in nights:
        merged = to_merge(dict(enumerate(parts)), rows, largest=1 << 30)
        new = rows + sum(parts[number] for number in merged)
        parts, written = (
            [*(size for number, size in enumerate(parts) if number not in merged), new],
            written + new,
        )
        assert len(parts) <= 3 * (1 + np.log(sum(parts)) / np.log(4))
    assert written <= sum(nights) * (2 + np.log2(len(nights)))


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=9),
    st.integers(0, 40),
    st.integers(0, 40),
    st.integers(1, 20),
)
def test_pieces_hold_each_tile_of_a_range_once(counts, start, length, most):
    firsts = np.cumsum([0, *counts]).tolist()
    entries = [Entry(Scene("", []), "", first, count) for first, count in zip(firsts, counts, strict=False)]
    parts = shares(Axis(entries).pieces([(start, start + length)]), most)
    ids = [[id for piece in part for id in piece.ids] for part in parts]
    assert [id for part in ids for id in part] == list(range(start, min(start + length, sum(counts))))
    assert all(0 < len(part) <= most for part in ids)
