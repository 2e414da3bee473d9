"""Quantized stores, and the study."""

import json
import shutil

import numpy as np
import pytest

from conftest import InlineRunner, wavdex
from scenes import SMALL_TILE_METHODS, load, pair, save, save_pair, save_pairs, texture
from wavcore import Archive, WavdexError
from wavcore.quantize import QUANTIZERS
from wavcore.studies.compression import StudyOptions
from wavflows.flows.steps import run_study


def coloured(seed, shape=(256, 256)):
    grey, tint = texture(seed, shape, 1.5), texture(seed + 50, shape, 6)
    return np.stack([grey // 2 + tint // 2, grey, grey // 2 + 20])


@pytest.mark.parametrize("quantizer", QUANTIZERS)
def test_queries_at_any_rate_find_their_kind(index, source, store, quantizer):
    report = index(save_pairs(source, shape=(256, 256)), tile=128, quantizer=quantizer, rate=0.5)
    assert "quantize" in report.seconds
    archive, views = Archive(store), [source / "s1" / name for name in ("left.tif", "right.tif")]
    for method in report.methods:
        own = archive.query(*views, window=(128, 0, 128, 128), method=method).hits[0]
        assert (own.scene, own.x, own.y, round(own.distance, 3)) == ("s1", 128, 0, 0)
    for method in ("wavcov", "GG", "SIRV-RDCL-3N-GG-D-1"):
        for rate in (None, 2, 0.35):
            assert archive.query(*pair(9, grain=0.6)[:2], method=method, rate=rate).hits[0].scene == "s0"


def test_only_quantized_coefficients_are_stored(index, source, store):
    for side, view in zip(("left", "right"), pair(0, (1024, 2048)), strict=False):
        save(source / "a" / f"{side}.tif", np.stack([view, view // 2 + 30, 255 - view]))
    index(tile=256, quantizer="UQ", rate=0.5)
    (batch,) = (path for path in (store / "batches").iterdir() if path.is_dir())
    assert {path.name for path in batch.iterdir()} == {
        "zarr.json",
        "coefficients",
        "maps",
        "places",
        "signatures",
    }
    assert not list(batch.rglob("codes"))
    sizes = Archive(store).info()["quantized"]
    assert set(sizes) == {"right", "compensated", "disparity"}
    for each in sizes.values():
        assert 8 * each["estimated"] == pytest.approx(0.5, rel=0.02)
        assert 1 < each["stored"] / each["estimated"] < 1.25


@pytest.mark.parametrize(
    ("settings", "error"),
    [({}, 1.5), ({"quantizer": "uq", "rate": 2}, 2), ({"quantizer": "dpq", "rate": 2, "wavelet": "dct"}, 4)],
)
def test_a_tile_is_rebuilt_with_the_source_gone(index, source, store, settings, error):
    save(source / "photo.png", image := coloured(0))
    save_pair(source / "pair", 1, shape=(256, 256), relief=3)
    index(tile=128, **settings)
    shutil.rmtree(source)
    rebuilt = Archive(store).rebuild("photo", 130, 5)["right"]
    assert np.abs(np.moveaxis(rebuilt, 2, 0) - image[:, :128, 128:]).mean() < error
    _, right, relief = (each[128:, :128] for each in pair(1, (256, 256), relief=3))
    views = Archive(store).rebuild("pair", 0, 200)
    assert set(views) == {"right", "compensated", "heights"}
    assert np.abs(views["right"] - right).mean() < 2 * error
    assert abs(np.corrcoef(views["heights"].ravel(), relief.ravel())[0, 1]) > 0.7


def test_methods_added_later_get_the_signatures_of_a_fresh_run(index, source, store, tmp_path):
    settings = {"quantizer": "uq", "rate": 1}
    save(save_pairs(source, 2) / "photo.png", coloured(0, (128, 128)))
    index(methods=["GG-RDCL"], **settings)
    source.rename(tmp_path / "away")
    assert not index(methods=["SIRV-RDCL-3N-1"]).failed
    (tmp_path / "away").rename(source)
    methods = [*SMALL_TILE_METHODS, "GG-RDCL+subband"]
    index(methods=methods)
    index(store=tmp_path / "fresh", methods=methods, **settings)
    later, fresh = Archive(store), Archive(tmp_path / "fresh")
    for term in (term for method in fresh.snapshot.methods for term in method.terms):
        np.testing.assert_array_equal(later.snapshot.signatures(term), fresh.snapshot.signatures(term))
    assert max(later.goodness_of_fit(["GG-RL", "BGG-RDCL-2"]).values()) < 0.3


def test_a_lost_stream_is_an_error(index, source, store):
    index(save_pairs(source, 1), quantizer="uq", rate=1)
    next(store.glob("batches/*/coefficients/right/words/c.0")).unlink()
    with pytest.raises(WavdexError, match="damaged"):
        Archive(store).rebuild("s0")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rate": 1}, "go together"),
        ({"quantizer": "vq", "rate": 1}, "uq, mpq, dpq"),
        ({"quantizer": "uq", "rate": 0}, "from 0.01 to 8"),
    ],
)
def test_mistakes_are_named(index, source, options, cause):
    with pytest.raises(WavdexError, match=cause):
        index(save_pairs(source, 1), **options)


@pytest.fixture
def textures(source):
    for seed in range(5):
        save(source / f"{seed}.tif", texture(seed, (128, 192), 0.5 + seed / 10))
    return source


@pytest.mark.parametrize("wavelet", ["9/7", "dct"])
def test_a_study(textures, index, evaluate, wavelet):
    one, many = (
        run_study(InlineRunner(n), textures, StudyOptions([1.5, 0.2], tile=64, wavelet=wavelet))
        for n in (1, 4)
    )
    arr = {trial: scores.arr for trial, scores in one.scores.items()}
    assert arr == {trial: scores.arr for trial, scores in many.scores.items()}
    assert len(arr) == 7 * 4 + 2
    index(wavelet=wavelet, methods=["GG"])
    assert arr["unquantized", None, None] == pytest.approx(evaluate().methods["GG"].arr)
    assert arr["UQ-AR", 1.5, 1.5] == arr["UQ", 1.5, 1.5]
    assert arr["DPQ", 0.2, 1.5] > arr["UQ", 0.2, 1.5] + 0.2
    low, high = (coding for coding in one.codings if coding.quantizer == "uq")
    assert [low.achieved, high.achieved] == pytest.approx([0.2, 1.5], rel=0.02)
    assert high.psnr > low.psnr + 4


def test_the_study_command(textures, tmp_path):
    (textures / "<b>bad.png").write_text("no picture")
    options = ["--tile", 64, "--rates", "0.5, 1", "--report", tmp_path / "r.html", "--no-monitor", "--json"]
    shown = json.loads(wavdex("study", textures, *options, status=3).stdout)
    assert {"scheme", "query_rate", "archive_rate", "arr", "anmrr"} <= shown["results"][-1].keys()
    assert {"UQ", "UQ-AR", "DPE", "DPE-GG", "MPQ", "DPQ"} < {each["scheme"] for each in shown["results"]}
    page = (tmp_path / "r.html").read_text()
    assert (page.count("data:image/png"), "<b>" in page, "&lt;b&gt;bad" in page) == (3, False, True)
    assert "numbers" in wavdex("study", textures, "--rates", "fast", status=1).stderr


def test_the_rebuild_command(index, source, store, tmp_path):
    index(save_pairs(source, 1), quantizer="uq", rate=3)
    wavdex("rebuild", store, "s0", tmp_path / "out", "--at", "64,0")
    assert np.abs(load(tmp_path / "out/right.tif") - load(source / "s0/right.tif")[:, :64, 64:]).mean() < 3
    assert "is an input" in wavdex("rebuild", store, "s0", source / "s0", status=1).stderr
    assert "by entropy 0.37" in wavdex("info", store).stdout
