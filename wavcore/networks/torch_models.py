"""What needs PyTorch: running on a GPU, reading words, and converting a network for CPUs."""

import atexit
import gc
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from wavcore.kernels import Array

_BATCH = 64

atexit.unregister(gc.freeze)  # our commands skip the last collection, but Triton then prints pages of "leaks"


def for_gpu(folder: Path, device: str = "cuda") -> Callable[[Array], Array]:
    """From pictures of shape (count, 3, side, side) to a vector for each."""
    tower = _PictureTower(folder).to(device)

    @torch.inference_mode()
    def run(pictures: Array) -> Array:
        batches = torch.from_numpy(pictures).split(_BATCH)
        return torch.cat([tower(batch.to(device)) for batch in batches]).cpu().numpy()

    return run


def for_words(folder: Path) -> Callable[[str], Array]:
    """From a phrase to the weights, then the bias, that give the logit of a picture's unit vector."""
    with quietly():
        model, tokenizer = _load(folder), transformers.AutoTokenizer.from_pretrained(folder)

    @torch.inference_mode()
    def run(text: str) -> Array:
        tokens = tokenizer([text.lower()], padding="max_length", truncation=True, return_tensors="pt")
        vector = model.text_model(**tokens).pooler_output[0]
        return torch.cat([vector / vector.norm() * model.logit_scale.exp(), model.logit_bias]).numpy()

    return run


def export(folder: Path, side: int, target: Path) -> None:
    """As ONNX, for one picture at a time, and ready to be rounded to 8 bits."""
    tower = _PictureTower(folder)
    for name, layer in list(tower.named_modules()):
        if name.endswith(".fc2"):
            tower.set_submodule(name, _Levelled(layer))
    example = (torch.zeros(1, 3, side, side),)
    torch.onnx.export(tower.eval(), example, target, input_names=["pictures"], verbose=False)


class _PictureTower(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        with quietly():
            model = _load(folder)
        self.model = getattr(model, "vision_model", model)

    def forward(self, pictures: Any) -> Any:
        return self.model(pictures).pooler_output


class _Levelled(torch.nn.Module):
    """A linear layer that scales each token to one size first.

    A few tokens are hundreds of times larger than the rest, which 8 bits would then round to nothing.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, tokens: Any) -> Any:
        sizes = tokens.amax(-1, keepdim=True).clamp(min=0.1)
        return torch.nn.functional.linear(tokens / sizes, self.weight) * sizes + self.bias


def _load(folder: Path) -> Any:
    return transformers.AutoModel.from_pretrained(folder).eval()


@contextmanager
def quietly() -> Iterator[None]:
    """These libraries print advice to their own developers."""
    transformers.logging.disable_progress_bar()
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
