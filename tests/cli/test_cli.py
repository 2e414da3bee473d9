"""The installed command, on a real Dask cluster but without Prefect."""

import json
import subprocess
import sys

import numpy as np
import pytest

from conftest import wavdex
from satellites import RawPair
from scenes import load, save_pairs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with spaces é")
    save_pairs(folder / "source")
    (folder / "source" / "[red]bad\x1b.tif").write_text("not an image")
    done = wavdex("index", folder / "source", folder / "store", "--tile", 64, "--no-monitor", status=3)
    assert "Indexed 3 scenes" in done.stdout
    assert "Failed: [red]bad\\x1b:" in done.stdout
    assert "Indexing" in done.stderr
    return folder


def test_a_later_run_succeeds(folder):
    assert "Set aside" in wavdex("index", folder / "source", folder / "store").stdout


def test_info(folder):
    info = json.loads(wavdex("info", folder / "store", "--json").stdout)
    assert (info["scenes"], info["items"]) == (3, 12)
    assert [sorted(failure) for failure in info["failed"]] == [["reason", "scene"]]
    assert "uint8 255" in wavdex("info", folder / "store").stdout


def test_query(folder):
    views = folder / "source/s1/left.tif", folder / "source/s1/right.tif"
    options = "--window", "64,0,64,64", "-k", 3, "--json", "--picture", folder / "hits.png"
    hits = json.loads(wavdex("query", folder / "store", *views, *options).stdout)["hits"]
    assert len(hits) == 3
    assert [hits[0][key] for key in ("scene", "x", "y")] == ["s1", 64, 0]
    assert (folder / "hits.png").read_bytes().startswith(b"\x89PNG")
    table = wavdex("query", folder / "store", "--scene", "s2", "--at", "70,70").stdout
    assert table.splitlines()[1].split() == ["1", "s2", "64", "64", "0.0000", "1.00"]


def test_evaluate(folder):
    report = json.loads(
        wavdex("evaluate", folder / "store", "--method", "gg", "--no-monitor", "--json").stdout
    )
    scores = report["methods"]["GG"]
    assert report["items"] == 12
    assert [scores[key] for key in ("arr", "anmrr", "anmrr_mpeg7", "map")] == pytest.approx(
        [1, 0, 0, 1], abs=0.1
    )
    assert scores["curve"]["recall"][-1] == 1


def test_disparity(folder):
    wavdex("disparity", folder / "source/s1/left.tif", folder / "source/s1/right.tif", folder / "d.tif")
    disparity = load(folder / "d.tif")
    assert disparity.dtype == np.float32
    assert np.median(disparity) == pytest.approx(3, abs=1.5)


def test_rectify(folder):
    wavdex("rectify", *RawPair().save(folder / "raw"), folder / "rectified")
    assert load(folder / "rectified/left.tif").shape == load(folder / "rectified/right.tif").shape


def test_compare_and_goodness(folder):
    arguments = save_pairs(folder / "pairs"), folder / "compared", "--tile", 64, "--disparity", "variational"
    scores = json.loads(wavdex("compare", *arguments, "--no-monitor", "--json").stdout)["methods"]
    assert {"State-of-the-art", "BGG-RDCL-2", "SIRV-RDCL-8N-1+subband"} < set(scores)
    assert min(each["arr"] for each in scores.values()) > 0.5
    assert "bgg-rdcl-visible " in wavdex("goodness", folder / "compared").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("index nowhere new", "no folder or CSV"),
        ("index source new --method nope", "no method called"),
        ("index source new --tile 7", "--tile must be"),
        ("index source new --tile 64 --workers 0", "--workers"),
        ("index source new --tile 64 --no-monitor --scheduler nonsense://x", "no Dask scheduler"),
        ("index source store --tile 128", "--tile is 128 but the store has 64"),
        ("index source source/s0/left.tif", "not a wavdex store"),
        ("index source/s0/left.tif new", "is an image"),
        ("query new source/s0/left.tif", "Nothing has been indexed"),
        ("query store", "Give either"),
        ("query store source/s0/left.tif --window 1,2", "--window takes"),
        ("query store source/s0/left.tif --picture nowhere/a.png", "nowhere"),
        ("evaluate store --method GG-RL", "no signatures"),
        ("evaluate store --picture curves.doc", "must end in .png"),
        ("index source new --dem nowhere.tif", "DEM cannot be used"),
        ("index source new --resolution -1", "--resolution"),
        ("disparity source/s0/left.tif source/s0/right.tif d.tif --disparity best", "no disparity method"),
        ("info source", "not a wavdex store"),
    ],
)
def test_mistakes_get_one_plain_line(folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    (line,) = wavdex(*arguments.split(), status=1).stderr.splitlines()
    assert cause in line
    assert not (folder / "new").exists()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "numpy"),
        (["query", "store", "source/s0/left.tif"], "prefect dask distributed matplotlib"),
    ],
)
def test_commands_import_only_what_they_use(folder, arguments, unwanted):
    run = f"from wavflows.cli import app; app({arguments}, standalone_mode=False)"
    script = f"{run}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).splitlines()[-1]
    assert "wavflows.cli" in loaded.split()
    assert not set(unwanted.split()) & set(loaded.split())
