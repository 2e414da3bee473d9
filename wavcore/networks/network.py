"""A pretrained network, from pictures or words to vectors. Each process loads it once, on first use."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array

_SIDE = 224
_LIBRARIES = ("torch", "transformers", "onnxruntime", "onnxscript", "sentencepiece")


@dataclass(frozen=True)
class Network:
    name: str
    hub_name: str
    sha256: str
    """Of its weights."""
    mean: tuple[float, float, float]
    spread: tuple[float, float, float]
    """Of the red, green and blue that it was trained on, where white is 1."""

    def fetch(self) -> Path:
        """Get it ready on this machine. Returns its converted file, or for a GPU its folder of weights."""
        self._require()
        from filelock import FileLock

        from wavcore.networks.weights import cache_folder

        converted = cache_folder(self.sha256) / "8-bit.onnx"
        with FileLock(converted.with_name("lock")):
            folder = self.weights()
            if _has_gpu():
                return folder
            if not converted.exists():
                from wavcore.networks.cpu import convert

                convert(folder, _SIDE, converted)
        return converted

    def describe(self, pictures: Array) -> Array:
        """A unit vector for each picture, of shape (height, width, 3) and with white at 255."""
        how = cv2.INTER_AREA if min(pictures.shape[1:3]) >= _SIDE else cv2.INTER_CUBIC
        sized = np.array([cv2.resize(each, (_SIDE, _SIDE), interpolation=how) for each in pictures])
        inputs = ((sized / 255).clip(0, 1) - self.mean) / self.spread
        vectors = _for_pictures(self)(np.ascontiguousarray(inputs.transpose(0, 3, 1, 2), np.float32))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def logits(self, text: str) -> Callable[[Array], Array]:
        """A function from pictures' unit vectors to the log odds that these words describe them."""
        self._require()
        *weights, bias = _for_words(self)(text)
        return lambda vectors: vectors @ np.array(weights) + bias

    def weights(self) -> Path:
        """The folder that holds them."""
        from wavcore.networks.weights import weights_folder

        return weights_folder(self.hub_name, f"WAVDEX_{self.name.upper()}", self.sha256)

    def _require(self) -> None:
        if not are_installed():
            raise WavdexError(
                f"{self.name} needs the `networks` extra: pip install '.[networks]' in wavdex's checkout."
            )


def are_installed() -> bool:
    """Whether the libraries of the `networks` extra are."""
    return all(map(find_spec, _LIBRARIES))


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # which spares a query the seconds that PyTorch takes to import
        return False
    import torch

    return bool(torch.cuda.is_available())


@cache
def _for_pictures(network: Network) -> Callable[[Array], Array]:
    ready = network.fetch()
    if _has_gpu():
        from wavcore.networks.torch_models import for_gpu

        return for_gpu(ready)
    from wavcore.networks.cpu import for_cpu

    return for_cpu(ready)


@cache
def _for_words(network: Network) -> Callable[[str], Array]:
    from wavcore.networks.torch_models import for_words

    return for_words(network.weights())


SIGLIP = Network(
    "siglip",
    "google/siglip-base-patch16-224",
    "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    mean=(0.5, 0.5, 0.5),
    spread=(0.5, 0.5, 0.5),
)
DINOV2 = Network(
    "dinov2",
    "facebook/dinov2-small",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    mean=(0.485, 0.456, 0.406),
    spread=(0.229, 0.224, 0.225),
)
