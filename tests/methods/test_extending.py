"""The manual's example of a plug-in, installed as it says, and terms that need more than subbands."""

import hashlib
import re
import sys
import tomllib
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
import test_methods
from scipy import integrate, stats

from conftest import wavdex
from scenes import save, save_pairs, texture
from wavcore import Archive, WavdexError
from wavcore.methods import METHODS, Method, ModelFile, Term, method_named, table
from wavcore.metrics.learning import squared_distances

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder as pip would leave it."""
    source, project = (re.findall(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)[0] for kind in ("python", "toml"))
    ((group, rows),) = tomllib.loads(project)["project"]["entry-points"].items()
    (metadata := tmp_path / "site/cauchy-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: cauchy\nVersion: 1\n")
    rows |= {"broken": "no_such_module:METHOD", "misnamed": "cauchy:METHOD", "gg": "cauchy:METHOD"}
    (metadata / "entry_points.txt").write_text("\n".join([f"[{group}]", *map("=".join, rows.items())]))
    (metadata.parent / "cauchy.py").write_text(source)
    monkeypatch.syspath_prepend(metadata.parent)
    table.plug_ins.cache_clear()
    yield metadata.parent
    table.plug_ins.cache_clear()
    sys.modules.pop("cauchy", None)


@pytest.fixture
def method(site):
    return method_named("cauchy-gg-d")


def test_the_command_and_its_workers_find_it(site, source, store):
    options = "--method", "Cauchy-GG-D"
    wavdex(
        "index", save_pairs(source, 1), store, "--tile", 64, "--no-monitor", *options, PYTHONPATH=str(site)
    )
    assert (
        "Distance (Cauchy-GG-D)"
        in wavdex("query", store, "--scene", "s0", *options, PYTHONPATH=str(site)).stdout
    )


def test_a_faulty_plug_in_is_named_and_harms_no_other(site):
    assert method_named("gg") == METHODS["GG"]
    for name, fault in (("broken", "no_such_module:METHOD, cannot be loaded"), ("misnamed", "of that name")):
        with pytest.raises(WavdexError, match=fault):
            method_named(name)


def test_a_term_with_scales_and_a_model_file(index, source, store, tmp_path, monkeypatch):
    (weights := tmp_path / "weights.txt").write_text("3")
    model_file = ModelFile(partial(Path, weights), hashlib.sha256(b"3").hexdigest())
    term = Term(
        "spread",
        ("right",),
        spread,
        squared_distances,
        of_pixels=True,
        scales=(1, 0.5),
        model_file=model_file,
    )
    monkeypatch.setitem(METHODS, "Spread", Method("Spread", {term: 1}))
    save(source / "a.tif", tile := texture(0, (64, 64)))
    index(methods=["Spread"])
    halved = tile.reshape(32, 2, 32, 2).mean(axis=(1, 3))
    assert Archive(store).snapshot.signatures(term).ravel() == pytest.approx(
        [3 * tile.std(), 3 * halved.std()], rel=1e-3
    )

    other = replace(term, model_file=ModelFile(model_file.locate, "0" * 64))
    monkeypatch.setitem(METHODS, "Spread", Method("Spread", {other: 1}))
    with pytest.raises(WavdexError, match="not the one that its method names"):
        index()


def spread(tiles, model):
    return float(model.read_text()) * tiles.std(axis=(1, 2))[:, None, None]


def test_it_is_indexed_searched_and_evaluated(method, index, evaluate, source, store):
    index(save_pairs(source), methods=[method.name])
    views = (source / "s1" / name for name in ("left.tif", "right.tif"))
    hits = Archive(store).query(*views, window=(20, 20, 64, 64), method=method.name, k=2).hits
    assert [hit.scene for hit in hits] == ["s1", "s1"]
    assert evaluate(methods=[f"{method.name}+symmetric"]).methods[f"{method.name}+symmetric"].arr > 0.9


def test_its_store_can_be_searched_without_it(method, index, source, store, monkeypatch):
    index(save_pairs(source, 1), methods=[method.name])
    monkeypatch.setattr(table, "plug_ins", cache(dict))
    assert Archive(store).query_tile("s0").method == "GG"
    with pytest.raises(WavdexError, match="indexed with Cauchy-GG-D"):
        index()


def test_it_passes_the_checks_of_every_row(method):
    test_methods.test_like_textures_are_nearest(method)
    test_methods.test_flat_and_nearly_flat_tiles_are_finite_and_far(method, slice(None))


def test_its_divergence_equals_quadrature(method):
    item, query = stats.cauchy(scale=2), stats.cauchy(scale=0.7)
    expected = integrate.quad(lambda x: item.pdf(x) * (item.logpdf(x) - query.logpdf(x)), -np.inf, np.inf)[0]
    assert method.terms[0].divergences(np.full((1, 1, 1), 2), np.full((1, 1, 1), 0.7)) == pytest.approx(
        expected
    )
