"""Quantized subbands: all that a decoder needs."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from wavcore.kernels import Array, kernel
from wavcore.quantize import distribution, moments, uniform
from wavcore.quantize.bands import Law, Quantizer, entropy_bits
from wavcore.transforms import Subbands

QUANTIZERS = cast(dict[str, Quantizer], {"uq": uniform, "mpq": moments, "dpq": distribution})


@dataclass(frozen=True)
class Coded:
    quantizer: str
    indices: Array
    """Int16, laid out as `Subbands.values`."""
    side: Array
    """Int16 (tiles, bands, 3): the setting, and the two codes of the band's `Law`."""
    means: Array
    """Taken off LL: one for each of the planes that lie one above another in a tile."""
    shapes: Array

    def __getitem__(self, tiles: slice) -> Coded:
        return Coded(self.quantizer, self.indices[tiles], self.side[tiles], self.means[tiles], self.shapes)

    def unpack(self) -> Subbands:
        """As the quantizer decodes them."""
        return self._apply(QUANTIZERS[self.quantizer].decode)

    def restore(self) -> Subbands:
        """With the lost detail drawn from each band's law. Runs of equal values would ruin a fit."""
        return self._apply(QUANTIZERS[self.quantizer].restore)

    def bits(self) -> Array:
        """Each tile's, by the zero-order entropy of each band."""
        bands = Subbands(self.indices, self.shapes).bands
        return np.sum([[entropy_bits(tile.ravel()) for tile in band] for band in bands], axis=0)

    def _apply(self, decode: Callable[[Array, int, Law, Array], Array]) -> Subbands:
        subbands = Subbands(np.zeros(self.indices.shape, np.float32), self.shapes)
        for values, indices, side in zip(subbands.values, self.indices, self.side, strict=True):
            noise = uniform_noise(side, subbands.starts)
            for span, (setting, *codes) in zip(subbands.spans, side.tolist(), strict=True):
                if not (law := Law(*codes)).is_flat:
                    values[span] = decode(indices[span], setting, law, noise[span])
        for part, means in zip(low_parts(subbands, self.means.shape[1]), self.means.T, strict=True):
            part += means[:, None]
        return subbands


def low_parts(subbands: Subbands, planes: int) -> list[Array]:
    return np.array_split(subbands.values[:, subbands.spans[-1]], planes, axis=1)


def uniform_noise(side: Array, starts: Array) -> Array:
    """The same at both ends, since a tile's side information is its seed.

    Each band has evenly spaced values from 0 to 1 in a random order, which adds less noise to a fit
    than independent ones do.
    """
    return _shuffled(np.uint64(zlib.crc32(side.astype("<i2").tobytes())), starts)


@kernel
def _shuffled(seed: np.uint64, starts: Array) -> Array:
    """By SplitMix64 (Steele et al. 2014). A store must decode for good, and NumPy's streams may change."""
    u64, noise = np.uint64, np.empty(starts[-1], np.float32)
    for number in range(len(starts) - 1):
        band = noise[starts[number] : starts[number + 1]]
        for i in range(len(band)):
            z = (seed << u64(32)) + u64(starts[number] + i + 1) * u64(0x9E3779B97F4A7C15)
            z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
            z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
            other = (z >> u64(32)) * u64(i + 1) >> u64(32)
            band[i] = band[other]
            band[other] = (i + 0.5) / len(band)
    return noise
