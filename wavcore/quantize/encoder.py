"""From subbands to indices at a rate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wavcore.kernels import Array
from wavcore.models import ggd
from wavcore.quantize.allocation import allocate
from wavcore.quantize.bands import Band, Law
from wavcore.quantize.coded import QUANTIZERS, Coded, low_parts, uniform_noise
from wavcore.transforms import Subbands


class Layer(NamedTuple):
    subbands: Subbands
    gains: Array
    """What an error in each band's coefficients costs in the image."""
    planes: int = 1


class Encoder:
    """Layers, such as grey and colour, share each tile's bits. One measurement serves many rates."""

    def __init__(self, layers: Sequence[Layer], pixels: int) -> None:
        self._layers, self._pixels = layers, pixels
        self._centred = [
            Subbands(each.subbands.values.astype(np.float32), each.subbands.shapes) for each in layers
        ]
        self._means = []
        for layer, subbands in zip(layers, self._centred, strict=True):
            parts = low_parts(subbands, layer.planes)
            self._means.append(
                np.column_stack([part.mean(axis=1, dtype=float) for part in parts]).astype(np.float32)
            )
            for part, means in zip(parts, self._means[-1].T, strict=True):
                part -= means[:, None]
        self._laws = [ggd.fit_every_band(subbands).tolist() for subbands in self._centred]

    def encode(self, quantizer: str, rates: Sequence[float]) -> list[list[Coded]]:
        """By rate, in bits per pixel, and then by layer."""
        coder, gains = QUANTIZERS[quantizer], np.concatenate([layer.gains for layer in self._layers])
        results = [[self._empty(quantizer, layer) for layer in range(len(self._layers))] for _ in rates]
        for tile in range(len(self._centred[0].values)):
            layers = [self._bands(layer, tile) for layer in range(len(self._layers))]
            settings, bits, errors = coder.costs(
                [band for each in layers for band in each], max(rates) * self._pixels
            )
            for rate, codeds in zip(rates, results, strict=True):
                chosen = iter(
                    settings[allocate(bits, errors * gains[:, None], float(rate * self._pixels))].tolist()
                )
                for bands, coded, subbands in zip(layers, codeds, self._centred, strict=True):
                    coded.side[tile] = side = [(next(chosen), *band.law) for band in bands]
                    noise = uniform_noise(coded.side[tile], subbands.starts)
                    for band, (setting, *_), span in zip(bands, side, subbands.spans, strict=True):
                        coded.indices[tile, span] = coder.encode(band, setting, noise[span])
        return results

    def _bands(self, layer: int, tile: int) -> list[Band]:
        subbands, laws = self._centred[layer], self._laws[layer][tile]
        return [
            Band.of(subbands.values[tile, span], Law.near(*law))
            for span, law in zip(subbands.spans, laws, strict=True)
        ]

    def _empty(self, quantizer: str, layer: int) -> Coded:
        values, shapes = self._centred[layer].values, self._centred[layer].shapes
        side = np.empty((len(values), len(shapes), 3), np.int16)
        return Coded(quantizer, np.empty(values.shape, np.int16), side, self._means[layer], shapes)
