"""Our own methods through the store: colour, mixed archives, weights and examples."""

import json

import numpy as np
import pytest
import zarr

from conftest import wavdex
from scenes import load, pair, save, save_pair, save_pairs, texture
from wavcore import Archive, Query, Tile, WavdexError

OWN = ["wavcov", "wavcov-ri"]
HUES = {"red": (40, -20, -2), "green": (-30, 20, -24), "blue": (-15, 0, 39)}  # all of the same luminance


def ground(seed, grain):
    return texture(seed, (512, 512), grain)


def tinted(grey, hue):
    return np.array([grey // 2 + 64.0 + offset for offset in HUES[hue]]).astype(np.uint8)


def scenes(results):
    return [hit.scene for hit in results.hits]


@pytest.fixture
def mixed(index, source, store):
    for seed, hue in enumerate(HUES):
        save(source / f"{hue}.tif", tinted(ground(seed, 2), hue))
    save(source / "grey.tif", ground(5, 0.6) // 2 + 64)
    save(source / "three-greys.png", np.stack([ground(6, 4) // 2 + 64] * 3))
    save_pair(source / "pair", 7, grain=1.1, shape=(512, 512))
    index(tile=256)
    return Archive(store)


def test_the_defaults(mixed, evaluate, source):
    assert list(evaluate().methods) == ["wavkind", *OWN, "SIRV-RDCL-3N-GG-D-1", "GG"]
    assert {mixed.query(source / "red.tif").method, mixed.query_tile("pair").method} == {"wavkind"}


@pytest.mark.parametrize("method", OWN)
def test_colour_grey_and_pairs_share_an_archive(mixed, source, method):
    def found(*views, k=4):
        return set(scenes(mixed.query(*views, method=method, k=k)))

    for hue in HUES:
        # Colour has little weight in wavcov-ri.
        assert found(
            np.moveaxis(tinted(ground(9, grain=2), hue), 0, 2), k=4 if method == "wavcov" else 1
        ) == {hue}
    assert found(ground(9, 2) // 2 + 64, k=12 if method == "wavcov" else 3) <= set(HUES)
    assert found(np.moveaxis(tinted(ground(9, grain=0.6), "red"), 0, 2)) == {"grey"}
    assert found(np.moveaxis(tinted(ground(9, grain=4), "red"), 0, 2)) == {"three-greys"}
    assert found(*(view // 2 + 64 for view in pair(9, (256, 256), grain=0.6)[:2])) == {"grey"}
    assert found(pair(9, (256, 256), grain=1.1)[1]) == {"pair"}
    assert mixed.query(source / "blue.tif", window=(256, 0, 256, 256), method=method).hits[0].distance == 0


def test_chosen_bands_give_the_signatures_of_such_a_picture(index, source, store, tmp_path):
    pictures = [tinted(texture(seed), hue) for seed, hue in enumerate(HUES)]
    for number, (red, green, blue) in enumerate(pictures):
        save(source / f"{number}.tif", np.stack([texture(50), blue, green, texture(51), red]))
    save(source / "short.tif", pictures[0])
    report = index(bands="5, 3, 2")
    assert "has 3 bands, so no band 5" in report.failed["short"]
    results = Archive(store).query(np.moveaxis(pictures[1], 0, 2), window=(0, 0, 64, 64))
    assert (scenes(results)[0], results.hits[0].distance) == ("1", 0)
    assert "lacks the archive's bands" in results.notes[0]
    assert index(bands=[5, 3, 2]).indexed == 0
    for bands, cause in (("1", "the store has 5,3,2"), ("1,2", "one band or three"), ("0", "from 1")):
        with pytest.raises(WavdexError, match=cause):
            index(bands=bands, store=store if bands == "1" else tmp_path / "other")


@pytest.mark.parametrize("method", [*OWN, "GSP-3", "SIRV-RDCL-3N-GG-D-1"])
@pytest.mark.parametrize("rerank", [False, True])
def test_evaluation_scores_the_ranking_of_a_query(index, evaluate, source, store, method, rerank):
    save_pairs(source, 4, shape=(192, 256))
    index(methods=[method], stride=32)
    archive = Archive(store)
    results = zarr.open_group(evaluate(rerank=rerank, neighbours=140).results / method, mode="r")
    tiles = archive.snapshot.tiles()
    for item in range(0, len(tiles), 23):
        scene, x, y = f"s{tiles[item, 0]}", *tiles[item, 1:3].tolist()
        expected = [(f"s{row}", x, y) for row, x, y in tiles[results["neighbours"][item], :3].tolist()]
        outside = Query(source / scene / "left.tif", source / scene / "right.tif", (x, y, 64, 64))
        for example in (Tile(scene, x, y), outside)[: 1 + method.startswith("wavcov")]:
            hits = archive.search([example], method=method, k=140, rerank=rerank, overlapping=True).hits
            assert [(hit.scene, hit.x, hit.y) for hit in hits] == expected
            assert [hit.distance for hit in hits] == pytest.approx(
                results["neighbour_distances"][item], rel=1e-3, abs=1e-3
            )


def test_the_metric_follows_the_archive_and_not_its_history_or_names(index, source, store, tmp_path):
    def axes(store):
        return zarr.open_array(Archive(store).snapshot.learned.path / "wavcov-texture/axes")[:]

    for seed in range(5):
        save(tmp_path / "all" / f"{9 - seed}.tif", texture(seed, grain=1 + seed / 2))
        save(source / f"{seed}.tif", texture(seed, grain=1 + seed / 2))
        if seed == 2:
            index()
            early = axes(store)
    index()
    index(tmp_path / "all", tmp_path / "at-once", workers=1)
    np.testing.assert_array_equal(axes(store), axes(tmp_path / "at-once"))
    assert not np.allclose(axes(store), early)


def test_one_tile_flat_tiles_and_duplicates(index, source, store):
    save(source / "only.tif", texture(0, (64, 64)))
    index()
    near, far = (
        Archive(store).query(texture(seed, (64, 64), grain)).hits for seed, grain in ((0, 1), (1, 3))
    )
    assert (near[0].distance, len(near)) == (0, 1)
    assert far[0].distance > 0.01
    save(source / "copies.tif", np.tile(texture(0, (64, 64)), (4, 4)))
    save(source / "flat.tif", np.full((64, 256), 9, np.uint8))
    save(source / "kin.tif", texture(3))
    index()
    hits = Archive(store).query_tile("only", k=30, overlapping=True).hits
    assert [hit.distance for hit in hits[:17]] == [0] * 17
    assert [hit.scene for hit in hits[17:]] == ["kin"] * 4 + ["flat"] * 4


@pytest.fixture
def crossed(index, source, store):
    """Two textures, each on two reliefs."""
    for seed, (grain, relief) in enumerate([(0.7, 0.1), (0.7, 4), (1.4, 0.1), (1.4, 4)]):
        name = f"{'fine' if grain < 1 else 'coarse'}-{'plain' if relief < 1 else 'hills'}"
        save_pair(source / name, seed, shape=(256, 512), grain=grain, relief=relief)
    index(tile=128)
    return Archive(store)


@pytest.mark.parametrize("method", [*OWN, "SIRV-RDCL-3N-GG-D-1"])
def test_relief_is_weighed_against_texture(crossed, method):
    def found(relief):
        return scenes(crossed.query_tile("fine-hills", 128, 128, method=method, relief=relief, k=16))

    assert sum("fine" in scene for scene in found(0)) >= 15
    assert sum("hills" in scene for scene in found(1)) >= 14


def test_several_examples_wanted_and_unwanted(crossed):
    both = crossed.search([Tile("fine-plain"), Tile("coarse-hills")], k=8)
    assert {"fine-plain", "coarse-hills"} == set(scenes(both)[:2])
    assert [hit.distance for hit in both.hits[:2]] == [0, 0]
    plain = crossed.query_tile("fine-plain", k=32)
    rejected = [hit for hit in plain.hits if hit.scene == "fine-hills"][:3]
    steered = crossed.search([plain.hits[0]], rejected, k=32)
    assert len(steered.hits) == 29
    unmarked = [hit.scene for hit in plain.hits if hit not in rejected]
    ranks = [np.flatnonzero(np.array(each) == "fine-hills").mean() for each in (unmarked, scenes(steered))]
    assert ranks[1] > ranks[0] + 5
    assert set(scenes(steered)[:8]) == {"fine-plain"}


def test_the_own_scene_is_left_out_however_the_query_comes(crossed, source):
    right = source / "fine-plain/right.tif"
    for example in (Tile("fine-plain"), Query(right, window=(9, 9, 80, 80)), load(right)[0, :128, :128]):
        results = crossed.search([example], other_scenes=True, k=99)
        assert (len(results.hits), "--not-scene" in "".join(results.notes)) == (24, False)
        assert "fine-plain" not in scenes(results)
    unknown = crossed.query(texture(9), other_scenes=True, not_scenes=["coarse-hills"], k=99)
    assert len(unknown.hits) == 24
    assert "--not-scene" in unknown.notes[0]
    assert not crossed.query_tile("fine-plain", not_scenes=crossed.snapshot.scene_ids.tolist()).hits


@pytest.mark.parametrize(
    ("like", "options", "cause"),
    [
        ([], {}, "at least one"),
        ([Tile("fine-plain")] * 65, {}, "up to 64"),
        ([Tile("fine-plain")], {"relief": 1.5}, "from 0 to 1"),
        ([Tile("fine-plain")], {"relief": 0.5, "method": "GG"}, "no relief"),
        ([texture(0)], {"relief": 1}, "none of what"),
        ([texture(0)], {"not_scenes": ["fine-plane"]}, "Did you mean"),
    ],
)
def test_mistakes_are_named(crossed, like, options, cause):
    with pytest.raises(WavdexError, match=cause):
        crossed.search(like, **options)


def test_the_command_line_takes_every_kind_of_example(crossed, source, store):
    left, right = (source / "coarse-plain" / name for name in ("left.tif", "right.tif"))
    options = ["--like", f"{left},{right}", "--like", right, "--unlike", "coarse-hills@70,0", "--relief", 0.3]
    shown = json.loads(wavdex("query", store, *options, "--other-scenes", "--json").stdout)
    same = crossed.search(
        [Query(left, right), right], [Tile("coarse-hills", 70)], relief=0.3, other_scenes=True
    )
    assert [hit["distance"] for hit in shown["hits"]] == [hit.distance for hit in same.hits]
    assert "SCENE@X,Y" in wavdex("query", store, "--like", "nothing.png", status=1).stderr
