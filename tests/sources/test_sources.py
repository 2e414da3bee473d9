from pathlib import Path

import pytest

from wavcore import WavdexError
from wavcore.sources.listing import list_scenes
from wavcore.sources.scenes import NO_PARTNER


def scan(root, names, **options):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return {scene.id: views(scene, root) for scene in list_scenes(root, **options)}


def views(scene, root):
    """Left, then right."""
    return [path if path == NO_PARTNER else str(Path(path).relative_to(root)) for path in scene.paths[::-1]]


@pytest.mark.parametrize(
    ("scene", "left", "right"),
    [
        ("a", "a_left.png", "a_right.png"),
        ("a", "left-a.png", "Right-a.TIF"),
        ("a", "a/left.png", "a/right.png"),
        ("a", "left/a.png", "right/a.png"),
        ("a", "Left/a_left.png", "Right/a_right.png"),
        ("set/a", "set_left/a.png", "set_right/a.png"),
        ("HY_0", "HY_0/HY_left_0.tiff", "HY_0/HY_right_0.tiff"),
        ("J_1_RGB", "J_1_LEFT_RGB.tif", "J_1_RIGHT_RGB.tif"),
        ("cam07", "camLeft07.png", "camRight07.png"),
        ("a", "a/left_image.tif", "a/right_image.tif"),
        ("a", "a_L.png", "a_R.png"),
        ("a", "L/a.png", "R/a.png"),
        ("001", "L_001.png", "R_001.png"),
        ("a", "a/imL.png", "a/imR.png"),
        ("a", "a/im0.png", "a/im1.png"),
        ("a", "a/view1.png", "a/view5.png"),
        ("a", "a/img_01.tif", "a/img_02.tif"),
        ("a", "a/img1.tif", "a/img2.tif"),
        ("left_bank", "left_bank/im0.png", "left_bank/im1.png"),
        ("left_bank/a", "left_bank/a_left.png", "left_bank/a_right.png"),
    ],
)
def test_usual_names_pair_up(tmp_path, scene, left, right):
    assert scan(tmp_path, f"{left} {right}") == {scene: [left, right]}


def test_a_lone_pair_is_named_after_its_archive(tmp_path):
    assert scan(tmp_path / "site", "im0.png im1.png") == {"site": ["im0.png", "im1.png"]}


def test_side_folders_make_numbers_mere_counters(tmp_path):
    found = scan(tmp_path, " ".join(f"{side}/img_0{n}.png" for side in ("left", "right") for n in (1, 2, 3)))
    assert found == {f"img_0{n}": [f"left/img_0{n}.png", f"right/img_0{n}.png"] for n in (1, 2, 3)}


@pytest.mark.parametrize(
    "names",
    [
        "bright.png cleft.png",
        "a_left.png b_left.png",
        "Bark.0000.png Bark.0001.png",
        "IMG_1041.jpg IMG_1042.jpg",
        "a.png a.tif",
    ],
)
def test_other_images_are_single(tmp_path, names):
    assert sorted(scan(tmp_path, names).values()) == [[name] for name in names.split()]


@pytest.mark.parametrize(
    "names",
    [
        "img_01.tif img_02.tif img_03.tif",
        "a/view1.png a/view3.png a/view5.png",
        "a_left.png a_right.png a_right.tif",
        "a_left.png b_right.png",
        "a/im0.png a/im1.png a/disp0.png",
        "left/a_left.png left/a_right.png right/a_left.png",
    ],
)
def test_doubt_is_refused_until_single_is_given(tmp_path, names):
    with pytest.raises(WavdexError, match="ambiguous") as refusal:
        scan(tmp_path, names)
    assert names.split()[-1] in str(refusal.value)
    assert len(scan(tmp_path, names, single=True)) == len(names.split())


def test_half_a_pair_is_not_taken_for_a_single_image(tmp_path):
    found = scan(tmp_path, "a_left.png a_right.png b_left.png photo.png")
    assert found["b_left"] == [NO_PARTNER, "b_left.png"]
    assert found["photo"] == ["photo.png"]


def test_clutter_is_ignored(tmp_path):
    clutter = "notes.txt ._a.png .cache/b.png __MACOSX/c.png a.png.aux.xml store/zarr.json store/d.png"
    assert scan(tmp_path, f"a.png {clutter}") == {"a": ["a.png"]}


def test_folders_name_classes(tmp_path):
    scan(tmp_path, "sea/a.png town/b/im0.png town/b/im1.png wood/left/c.png wood/right/c.png")
    assert sorted(scene.folder for scene in list_scenes(tmp_path)) == ["sea", "town", "wood"]


def test_a_pair_named_like_its_class_stays_in_it(tmp_path):
    scan(tmp_path, " ".join(f"train/sea/sea{n}_{side}.png" for n in ("", 2) for side in ("left", "right")))
    assert [scene.folder for scene in list_scenes(tmp_path)] == ["train/sea", "train/sea"]


def test_an_offline_linked_folder_stops_the_scan(tmp_path):
    (tmp_path / "disk").symlink_to(tmp_path / "unplugged")
    with pytest.raises(WavdexError, match="disk links to"):
        scan(tmp_path, "a.png")


def manifest(root, text, encoding="utf-8"):
    (root / "m.csv").write_bytes(text.encode(encoding))
    return [(scene.id, scene.label, *views(scene, root)) for scene in list_scenes(root / "m.csv")]


@pytest.mark.parametrize(
    "text",
    [
        "id,left,right,label\n007,é a/l.png,r.png,sea\nb,s.png,,\n",
        "\ufeffID;Left;RIGHT;Label\r\n007;é a\\l.png;r.png;sea\r\n;;;\r\nb;s.png",
        "label\tright\tleft\tid\tnote\nsea\tr.png\té a/l.png\t007\tx\n\t\ts.png\tb\t\n",
        'Survey, left bank\n\nid, left, right, label,,\n\n007, "é a/l.png", ./r.png , sea,,\nb, s.png\n',
        "sep=;\rid;left;right;label\r007;é a/l.png;r.png;sea\rid;left;right;label\rb;s.png;;\r",
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    assert manifest(tmp_path, text) == [("007", "sea", "é a/l.png", "r.png"), ("b", "", "s.png")]


def test_ids_default_to_names_and_stay_distinct(tmp_path):
    rows = manifest(tmp_path, "left,right\na/im0.png,a/im1.png\nn.tif,f.tif\nn.tif,b.tif\n")
    assert [row[0] for row in rows] == ["a", "n.tif+f.tif", "n.tif+b.tif"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no `left` column"),
        ("path\na.png", "no `left` column"),
        ("left,right\n", "no scenes"),
        ("left,right_tif\na,b", "name it `right`"),
        ("left,rigth\na,b", "name it `right`"),
        ("left,left\na,b", "two `left` columns"),
        ("left,right\n,b.png", "line 2: `left` is empty"),
        ("left,right\na,1.png,b.png", "line 2: there are more cells"),
        ('left,label\na.png,"sea\nb.png,town', "line 2"),
        ("id,left\nx,a.png\n\nx,b.png", "lines 2 and 4"),
        ("left,white_level\na.png,bright", "not a positive number"),
        ("left;white_level\na.png;4.095", "thousands mark"),
    ],
)
def test_a_bad_manifest_names_its_fault(tmp_path, text, cause):
    with pytest.raises(WavdexError, match=cause):
        manifest(tmp_path, text)


def test_a_missing_or_empty_source_is_an_error(tmp_path):
    with pytest.raises(WavdexError, match="no folder or CSV"):
        list_scenes(tmp_path / "nowhere")
    with pytest.raises(WavdexError, match="no images"):
        list_scenes(tmp_path)
