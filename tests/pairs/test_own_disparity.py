import numpy as np
import pytest
import zarr

from scenes import load, pair, save
from wavcore import Archive, WavdexError
from wavcore.planes import Box, Plane
from wavcore.stereo import Geometry
from wavcore.stereo.given import adopt

HEADER = "left,right,disparity,disparity_view,disparity_sign,disparity_scale\n"


@pytest.fixture
def truth(source):
    left, right, u = pair(0, (128, 192), shift=12, relief=2, grain=1.5)
    save(source / "l.tif", left)
    save(source / "r.tif", right)
    return u


def manifest(source, values, cells, **profile):
    save(source / "d.tif", values, **profile)
    (source / "m.csv").write_text(f"{HEADER}l.tif,r.tif,d.tif,{cells}")
    return source / "m.csv"


def on_left(u):
    x = np.arange(u.shape[1])
    return np.array([np.interp(x, x + row, row, np.nan, np.nan) for row in u], "f4")


@pytest.mark.parametrize(
    ("cells", "encode"),
    [
        ("right,left-right,", np.float32),
        ("Right,x_right - x_left,", lambda u: np.float32(-u)),
        ("left,left-right,", on_left),
        ("LEFT,right-left,256", lambda u: -256 * on_left(u)),
    ],
)
def test_every_convention_gives_the_same_matches(index, source, store, truth, cells, encode):
    # A quarter pixel off the truth shows that the file was used, and not the matcher.
    report = index(manifest(source, encode(truth + 0.25), cells))
    assert (report.failed, report.notes) == ({}, {})
    ((_, batch),) = zarr.open_group(store, mode="r")["batches"].groups()
    y, x = np.indices((64, 64))
    lefts = np.stack([x, y, batch["disparity"][1] / 32, x * 0 + 1], axis=-1) @ batch["maps"][1, 0]
    assert np.median(np.abs(lefts - (64 + x + truth[:64, 64:128] + 0.25))) < 0.05


def test_what_the_left_view_cannot_see_is_occluded_background():
    given = np.zeros((4, 60), np.float32)
    given[:, 20:30] = 6
    found = adopt(Plane.whole(given), True, Box(0, 0, 60, 4), Box(0, 0, 60, 4), Geometry(), lean=1)
    assert np.flatnonzero(found.disparity[0]).tolist() == list(range(14, 24))
    assert np.flatnonzero(found.occluded[0]).tolist() == list(range(24, 30))


def test_a_changed_file_or_convention_is_indexed_again(index, source, store, truth):
    path = manifest(source, np.float32(truth), "right,left-right,")
    index(path)
    assert index(path).indexed == 0
    path.write_text(path.read_text().replace("left-right", "right-left"))
    assert index(path).indexed == 1
    save(source / "d.tif", np.float32(-truth))
    assert index(path).indexed == 1
    assert np.isfinite([hit.distance for hit in Archive(store).query_tile("source").hits]).all()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (",left-right,", "disparity_view"),
        ("left,,", "disparity_sign"),
        ("left,+,", "disparity_sign"),
        ("left,left-right,0", "positive"),
    ],
)
def test_an_unstated_convention_is_refused(index, source, truth, cells, cause):
    with pytest.raises(WavdexError, match=f"line 2.*{cause}"):
        index(manifest(source, np.float32(truth), cells))


@pytest.mark.parametrize(("shape", "cause"), [((64, 96), "size of its view"), ((3, 128, 192), "colour")])
def test_a_file_that_is_no_disparity_fails_its_scene(index, source, truth, shape, cause):
    assert cause in index(manifest(source, np.ones(shape, "u1"), "left,left-right,")).failed["source"]


@pytest.mark.parametrize("gain", [np.nan, -1, 64], ids=["empty", "wrong sign", "wrong scale"])
def test_a_disparity_that_the_views_contradict_gets_a_note(index, source, truth, gain):
    (note,) = index(manifest(source, np.float32(gain * truth), "right,left-right,")).notes["source"]
    assert "does not agree" in note


def test_a_wide_offset_and_undeclared_marks_do_no_harm(index, source, truth):
    save(source / "l.tif", np.pad(load(source / "l.tif")[0], [(0, 0), (900, 0)]))
    given = np.pad(on_left(truth) + 900, [(0, 0), (900, 0)], constant_values=-999)
    assert index(manifest(source, given, "left,left-right,")).notes == {}


def test_a_large_pair_that_overlaps_in_part(index, source, monkeypatch):
    left, right, u = pair(0, (128, 1500), shift=12, grain=1.5)
    save(source / "l.tif", left[:, :400])
    save(source / "r.tif", right)
    monkeypatch.setattr("wavcore.rasters.tiling.BLOCK", 256)
    monkeypatch.setattr("wavcore.pairs.windows._LEAST_CONTEXT", 0)
    report = index(manifest(source, on_left(u)[:, :400], "left,left-right,"))
    assert (report.failed, report.items) == ({}, 48)
