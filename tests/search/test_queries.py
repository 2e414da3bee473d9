import numpy as np
import pytest
from skimage import io

from scenes import SMALL_TILE_METHODS, load, pair, save, save_pair, save_pairs, texture
from wavcore import Archive, Query, Tile, WavdexError
from wavcore.viewer.pictures import save_contact_sheet


@pytest.fixture
def archive(index, source, store):
    save_pairs(source, shape=(128, 192))
    for side, view in zip(("left", "right"), pair(4, (128, 192)), strict=False):
        save(source / "deep" / f"{side}.tif", view.astype(np.uint16) * 9)
    index(methods=["SIRV-RDCL-3N-GG-D-1", *SMALL_TILE_METHODS])
    return Archive(store)


def crop(source, scene, x, y, folder):
    paths = [source / scene / name for name in ("left.tif", "right.tif")]
    return [save(folder / path.name, load(path)[:, y : y + 64, x : x + 64]) for path in paths]


def place(results):
    return results.hits[0].scene, results.hits[0].x, results.hits[0].y


@pytest.mark.parametrize("scene", ["s1", "deep"])
def test_a_saved_crop_finds_its_own_tile(archive, source, tmp_path, scene):
    left, right = crop(source, scene, 128, 64, tmp_path)
    places = {
        method: place(archive.query(left, right, method=method, rerank=False))
        for method in SMALL_TILE_METHODS
    }
    assert [method for method, found in places.items() if found != (scene, 128, 64)] == []
    alone = archive.query(right)
    assert (alone.method, place(alone)) == ("wavkind", (scene, 128, 64))
    assert alone.hits[0].distance < 1e-6


def test_even_when_the_parallax_is_wider_than_the_crop(index, source, store, tmp_path):
    save_pair(source / "a", 0, shape=(128, 384), shift=70)
    index()
    results = Archive(store).query(*crop(source, "a", 128, 64, tmp_path))
    assert place(results) == ("a", 128, 64)
    assert "Relief was not compared" in results.notes[0]


def test_a_window_uses_the_scene_around_it(archive, source):
    results = archive.query(source / "s0/left.tif", source / "s0/right.tif", window=(64, 0, 64, 64))
    assert (results.method, place(results)) == ("wavkind", ("s0", 64, 0))
    assert results.hits[0].distance < 1e-3


@pytest.mark.parametrize("shape", [(50, 77), (300, 200)])
@pytest.mark.parametrize("method", ["wavcov", "SIRV-RDCL-3N-GG-D-1"])
def test_an_unseen_pair_of_any_size_finds_its_kind(archive, shape, method):
    left, right, _ = pair(99, shape, grain=1.6)
    assert [hit.scene for hit in archive.query(left, right, k=3, method=method).hits] == ["s2"] * 3


def test_relief_tells_like_textures_apart(index, source, store):
    save_pair(source / "plain", 0, relief=0.1, shape=(128, 256))
    save_pair(source / "hills", 1, relief=4, shape=(128, 256))
    index(methods=["GG-RL-GG-D"])
    for scene, relief in (("plain", 0.1), ("hills", 4)):
        hits = Archive(store).query(*pair(7, relief=relief)[:2], k=4).hits
        assert {hit.scene for hit in hits} == {scene}


def test_a_stored_tile_is_found_by_any_of_its_pixels(archive):
    assert place(archive.query_tile("s2", 100, 127)) == ("s2", 64, 64)
    assert len(archive.query_tile("s2", k=1000).hits) == 24


def test_a_data_type_new_to_the_archive_says_what_it_assumed(archive, source):
    tile = load(source / "s0/right.tif")[0, :64, :64]
    results = archive.query(tile[:-1] / 255, method="GG")
    assert (place(results), results.notes[0][:19]) == (("s0", 0, 0), "White is taken as 1")
    told = archive.query(tile * 3.0, white_level=765, method="GG")
    assert (place(told), told.notes) == (("s0", 0, 0), [])
    assert archive.query(tile[:-1] / 255).notes == []


def test_a_crop_finds_its_tile_whatever_level_its_scene_has(index, source, store):
    for number in range(3):
        save(source / f"{number}.tif", texture(number).astype(np.uint16) * 3)
    (source / "m.csv").write_text("left,white_level\n0.tif,4095\n1.tif,1023\n2.tif,1023")
    index(source / "m.csv")
    for dtype in ("uint16", ">u2", "float32"):
        results = Archive(store).query(
            (texture(0) * 3.0).astype(dtype), window=np.array([64, 0, 64, 64]), method="GG"
        )
        assert (place(results), results.notes) == (("0", 64, 0), [])
        assert results.hits[0].distance < 1e-6


def test_single_images_are_left_out_of_a_stereo_ranking(index, source, store):
    save(source / "photo.png", texture(0))
    index(save_pairs(source, 1))
    archive = Archive(store)
    assert {hit.scene for hit in archive.query_tile("s0", method="SIRV-RDCL-3N-GG-D-1").hits} == {"s0"}
    assert {hit.scene for hit in archive.query_tile("photo").hits} == {"s0", "photo"}


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (texture(0), {"method": "GG-RL"}, "single image"),
        (texture(0), {"k": 0}, "at least 1"),
        (texture(0), {"window": (100, 0, 64, 64)}, "outside the image"),
        (texture(0), {"white_level": -1}, "positive"),
        (texture(0), {"right": texture(50, (64, 64))}, "do not overlap"),
        (texture(0, (20, 64)), {}, "at least 32"),
        (np.zeros((3000, 3000), np.uint8), {}, "--window"),
        (np.full((64, 64), np.nan), {}, "no-data"),
        (np.zeros((3, 64, 64)), {}, "bands first"),
        ("nowhere.png", {}, "no file"),
    ],
)
def test_mistakes_are_named(archive, image, options, cause):
    with pytest.raises(WavdexError, match=cause):
        archive.query(image, **options)


def test_without_wavcov_the_best_published_method_answers(index, source, store):
    index(save_pairs(source, 1), methods=["State-of-the-art", "SIRV-RDCL-3N-GG-D-1"])
    archive = Archive(store)
    assert [archive.query_tile("s0").method, archive.query(texture(0)).method] == [
        "SIRV-RDCL-3N-GG-D-1",
        "GG",
    ]


def test_unknown_scenes_places_and_methods_are_named(index, source, store):
    index(save_pairs(source, 1))
    with pytest.raises(WavdexError, match="Did you mean 's0'"):
        Archive(store).query_tile("s00")
    with pytest.raises(WavdexError, match="covers pixel"):
        Archive(store).query_tile("s0", 128, 0)
    with pytest.raises(WavdexError, match="--method GG-RL"):
        Archive(store).query_tile("s0", method="GG-RL")


def test_the_contact_sheet_marks_hits_that_neither_source_nor_store_shows(index, source, store, tmp_path):
    save(source / "$odd_{name$.png", texture(0))
    index(signatures_only=True)
    archive, ink = Archive(store), []
    for _ in range(2):
        save_contact_sheet(archive, archive.query(texture(1)), tmp_path / "hits.png")
        ink.append((io.imread(tmp_path / "hits.png")[..., 0] < 250).mean())
        (source / "$odd_{name$.png").unlink(missing_ok=True)
    assert ink[0] > 0.6
    assert ink[1] < ink[0] / 3


@pytest.mark.parametrize(("depth", "gain"), [(np.uint8, 0.5), (np.uint16, 9)])
def test_an_outside_query_is_shown_as_its_tile_is(index, source, store, depth, gain):
    pixels = np.stack([gain * texture(seed) for seed in range(3)]).astype(depth)
    file = save(source / "a.tif", pixels)
    index()
    thumbnails = Archive(store).thumbnails
    outside = thumbnails.example(Query(file, window=(64, 0, 64, 64)))
    assert outside.shape == (64, 64, 3)
    np.testing.assert_allclose(outside, thumbnails.example(Tile("a", 64, 0)), atol=1)


def test_a_query_of_more_bits_than_the_archive_takes_its_own_depth(index, source, store):
    for seed in range(3):
        save(source / f"{seed}.tif", 16 * texture(seed, grain=0.6 + seed).astype(np.uint16))
    index()
    results = Archive(store).query(256 * texture(7, grain=1.6).astype(np.uint16), method="GG")
    assert (results.notes[0][:23], results.hits[0].scene) == ("White is taken as 65535", "1")
