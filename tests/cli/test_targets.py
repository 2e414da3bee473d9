"""Files that commands write."""

import resource
import subprocess
from functools import partial

import pytest

from conftest import command, wavdex
from scenes import load, save_pairs
from wavcore import WavdexError
from wavcore.outputs.targets import check_targets, replacing
from wavflows.cli import app

PAIR = "source/s0/left.tif source/s0/right.tif"


def run(*arguments):
    """In this process, which spares each case the command's start-up."""
    app(arguments, standalone_mode=False)


@pytest.fixture(autouse=True)
def indexed(index, source, tmp_path, monkeypatch):
    index(save_pairs(source, 2), methods=["GG"])
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (f"disparity {PAIR} out.tif", "out.tif"),
        (f"disparity {PAIR} new.tif --occlusions out.tif", "out.tif"),
        (f"rectify {PAIR} .", "left.tif"),
        ("query store --scene s0 --picture out.png", "out.png"),
        ("query store --scene s0 --csv out.csv --geojson new.json", "out.csv"),
        ("export store out.parquet", "out.parquet"),
        ("rebuild store s0 .", "right.tif"),
    ],
)
def test_an_existing_file_is_replaced_only_on_request(tmp_path, arguments, name):
    (tmp_path / name).write_bytes(b"mine")
    before = set(tmp_path.iterdir())
    with pytest.raises(WavdexError, match="--overwrite"):
        run(*arguments.split())
    assert ((tmp_path / name).read_bytes(), set(tmp_path.iterdir())) == (b"mine", before)
    run(*arguments.split(), "--overwrite")
    assert (tmp_path / name).stat().st_size > 100
    assert not [*tmp_path.glob(".wavdex*")]


@pytest.mark.parametrize("arguments", ["evaluate store", "study source"])
def test_so_is_a_report(tmp_path, arguments):
    (tmp_path / "r.html").write_text("mine")
    assert "--overwrite" in wavdex(*arguments.split(), "--report", "r.html", "--no-monitor", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("query store --scene s0 --geojson store/zarr.json", "inside the store"),
        (f"disparity {PAIR} store/batches/d.tif", "inside the store"),
        ("rebuild store s0 source/s1", "is an input"),
        ("query store --scene s0 --picture link.png", "is an input"),
        (f"disparity {PAIR} d.tif --occlusions ./d.tif", "named twice"),
    ],
)
def test_some_names_are_refused_even_then(tmp_path, source, arguments, cause):
    (tmp_path / "link.png").hardlink_to(source / "s1/left.tif")
    with pytest.raises(WavdexError, match=cause):
        run(*arguments.split(), "--overwrite")


def test_a_member_of_a_mosaic_is_an_input(tmp_path, source):
    (mosaic := tmp_path / "m.vrt").write_text("<a><SourceFilename>source/s0/left.tif</SourceFilename></a>")
    with pytest.raises(WavdexError, match="is an input"):
        check_targets([source / "s0/left.tif"], [mosaic], overwrite=True)


@pytest.mark.parametrize(
    ("arguments", "name"), [("disparity {} d.tif", "d.tif"), ("rectify {} .", "left.tif")]
)
@pytest.mark.parametrize("short_by", [40, 30_000])
def test_a_full_disk_leaves_the_good_file(tmp_path, arguments, name, short_by):
    words = arguments.format(PAIR).split()
    run(*words)
    good = (tmp_path / name).read_bytes()
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (len(good) - short_by,) * 2)
    done = subprocess.run(command(*words, "--overwrite"), preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, "could not be written in full" in done.stderr) == (1, True)
    assert ((tmp_path / name).read_bytes(), load(tmp_path / name).ndim) == (good, 3)


def test_a_draft_that_fails_leaves_nothing(tmp_path):
    def write():
        with replacing(tmp_path / "out/a.csv") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "out").mkdir()
    with pytest.raises(KeyboardInterrupt):
        write()
    assert [*(tmp_path / "out").iterdir()] == []
