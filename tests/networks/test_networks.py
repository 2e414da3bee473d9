"""The real networks. They come from the Hugging Face hub on first use."""

import json
import subprocess
import sys

import numpy as np
import pytest
import skimage.data

from conftest import wavdex
from scenes import save
from wavcore import Archive, Tile, WavdexError
from wavcore.networks import DINOV2, are_installed, network

needs_extra = pytest.mark.skipif(not are_installed(), reason="the `networks` extra is not installed")
pytestmark = pytest.mark.xdist_group("networks")
PHOTOGRAPHS = {"cat": "chelsea", "coffee": "coffee", "wall": "brick", "lawn": "grass", "stones": "gravel"}


@pytest.fixture
def photographs(source):
    """Three in grey and two in colour, each with two tiles."""
    for name, sample in PHOTOGRAPHS.items():
        save(
            source / f"{name}.png",
            np.moveaxis(np.atleast_3d(getattr(skimage.data, sample)()[40:264, :448]), 2, 0),
        )


@needs_extra
def test_8_bits_give_the_vectors_of_the_published_network():
    import torch
    from transformers import AutoModel

    from wavcore.networks.torch_models import for_gpu

    pictures = np.array([skimage.data.astronaut()[:224, :224], skimage.data.coffee()[:224, :224]], np.float32)
    inputs = torch.from_numpy((pictures / 255 - DINOV2.mean) / DINOV2.spread).permute(0, 3, 1, 2).float()
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(DINOV2.weights())(inputs).pooler_output.numpy()
    found = DINOV2.describe(pictures)
    assert ((found * expected).sum(axis=1) / np.linalg.norm(expected, axis=1) > 0.97).all()
    np.testing.assert_array_equal(DINOV2.describe(pictures[1:]), found[1:])
    np.testing.assert_allclose(for_gpu(DINOV2.weights(), "cpu")(inputs.numpy()), expected, atol=1e-3)


@needs_extra
def test_a_plain_query_fuses_a_network_with_the_wavelets(photographs, source, store):
    wavdex("index", source, store, "--tile", 224, "--method", "dinov2", "--no-monitor", "--workers", 1)
    archive = Archive(store)
    assert archive.info()["default_method"] == "wavkind-dinov2"
    for method in (None, "dinov2"):
        first, second = archive.query(source / "cat.png", window=(0, 0, 224, 224), method=method, k=2).hits
        assert (first.scene, first.x, first.distance < 0.01, second.scene) == ("cat", 0, True, "cat")
    assert archive.query(skimage.data.brick()[288:, 288:] * 7.0, method="dinov2").hits[0].scene == "wall"


@needs_extra
def test_words_alone_with_examples_and_with_filters(photographs, index, store, tmp_path):
    index(tile=224, methods=["siglip"])
    archive = Archive(store)
    for text, scene in {"a cat": "cat", "A cup of coffee": "coffee", "a brick wall": "wall"}.items():
        assert archive.search(text=text).hits[0].scene == scene
    assert "cat" not in {hit.scene for hit in archive.search(text="a cat", not_scenes=["cat"]).hits}
    both = archive.search([Tile("lawn"), Tile("wall")], text="bricks", k=3).hits
    assert (both[2].scene, both[2].x) == ("wall", 224)
    assert "Nothing here is much like it" in archive.search(text="an airliner").notes[0]
    with pytest.raises(WavdexError, match="takes a phrase"):
        archive.search(text=" ")
    done = wavdex("query", store, "--text", "a cat", "--json", "--picture", tmp_path / "hits.png")
    assert (json.loads(done.stdout)["hits"][0]["scene"], done.stderr) == ("cat", "")


@needs_extra
def test_a_folder_must_hold_the_same_weights(tmp_path, monkeypatch):
    published = DINOV2.weights()
    monkeypatch.setenv("WAVDEX_DINOV2", str(tmp_path))
    with pytest.raises(WavdexError, match="WAVDEX_DINOV2 must name a copy"):
        DINOV2.weights()
    (tmp_path / "model.safetensors").write_bytes(b"others")
    with pytest.raises(WavdexError, match="does not hold the weights"):
        DINOV2.weights()
    (tmp_path / "model.safetensors").unlink()
    (tmp_path / "model.safetensors").symlink_to(published / "model.safetensors")
    assert DINOV2.weights() == tmp_path
    monkeypatch.setenv("WAVDEX_DINOV2", str(published))
    assert DINOV2.weights() == published


def test_without_the_extra_nothing_is_begun(photographs, index, store, monkeypatch):
    monkeypatch.setattr(network, "are_installed", lambda: False)
    with pytest.raises(WavdexError, match="`networks` extra"):
        index(methods=["siglip"])
    assert not list(store.glob("batches/*"))


def test_the_core_imports_no_network_library():
    code = (
        "import sys, wavcore.archive; print({'torch', 'onnxruntime', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
