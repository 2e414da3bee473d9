"""The manual's example of a new model, added as it says."""

import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import test_methods
from scipy import integrate, stats

from scenes import save_pairs
from wavcore import Archive, WavdexError, methods

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text()


@pytest.fixture
def method(monkeypatch):
    source, row = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    module = ModuleType("wavcore.models.cauchy")
    exec(source, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    added = eval(row, vars(methods) | {"cauchy": module})
    monkeypatch.setitem(methods.METHODS, added.name, added)
    return added


def test_it_is_indexed_searched_and_evaluated(method, index, evaluate, source, store):
    index(save_pairs(source), methods=[method.name])
    views = (source / "s1" / name for name in ("left.tif", "right.tif"))
    hits = Archive(store).query(*views, window=(20, 20, 64, 64), method=method.name, k=2).hits
    assert [hit.scene for hit in hits] == ["s1", "s1"]
    assert evaluate(methods=[f"{method.name}+symmetric"]).methods[f"{method.name}+symmetric"].arr > 0.9


def test_its_store_can_be_searched_without_it(method, index, source, store, monkeypatch):
    index(save_pairs(source, 1), methods=[method.name])
    monkeypatch.delitem(methods.METHODS, method.name)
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
