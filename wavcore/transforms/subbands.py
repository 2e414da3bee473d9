"""The subbands of a stack of tiles, and their 16-bit form."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from wavcore.kernels import Array, kernel

# A float32 transform of a flat area leaves residue up to this share of the tile's brightness.
_RESIDUE = 2.0**-20


@dataclass(frozen=True)
class Subbands:
    """One row of `values` per tile: HL, LH and HH of level 1 (the finest), then level 2, ..., then LL."""

    values: Array
    shapes: Array
    """Height and width of each band."""

    @classmethod
    def from_bands(cls, bands: Sequence[Array]) -> Self:
        rows = [band.reshape(len(band), -1) for band in bands]
        return cls(np.concatenate(rows, axis=1), np.array([band.shape[1:] for band in bands]))

    @cached_property
    def starts(self) -> Array:
        """Where each band begins in a row, followed by the row's length."""
        return np.concatenate([[0], np.cumsum(self.shapes.prod(axis=1))])

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.starts.tolist())]

    @property
    def spacings(self) -> list[int]:
        """The pixels from one coefficient of each band to the next."""
        return [2 ** min(band // 3 + 1, len(self.shapes) // 3) for band in range(len(self.shapes))]

    @property
    def bands(self) -> list[Array]:
        """Views of shape (tiles, height, width)."""
        columns = np.split(self.values, self.starts[1:-1], axis=1)
        return [band.reshape(-1, *shape) for band, shape in zip(columns, self.shapes, strict=True)]

    def pack(self) -> PackedSubbands:
        codes = np.empty(self.values.shape, np.int16)
        steps = np.empty((len(codes), len(self.shapes)), np.float32)
        _pack(self.values, self.starts, codes, steps)
        return PackedSubbands(codes, steps, self.shapes)


@dataclass(frozen=True)
class PackedSubbands:
    """Subbands as int16 multiples of one step per tile and band.

    Steps are powers of two, so integer transforms stay lossless. Signatures are always fitted to
    these rounded values, and so are the same whether they come from the store or from the source.
    """

    codes: Array
    steps: Array
    shapes: Array

    def __getitem__(self, tiles: slice) -> PackedSubbands:
        return PackedSubbands(self.codes[tiles], self.steps[tiles], self.shapes)

    def unpack(self) -> Subbands:
        subbands = Subbands(np.empty(self.codes.shape, np.float32), self.shapes)
        _unpack(self.codes, self.steps, subbands.starts, subbands.values)
        return subbands

    restore = unpack  # nothing that a fit would miss was lost


@kernel
def _pack(values: Array, starts: Array, codes: Array, steps: Array) -> None:
    for tile in range(len(values)):
        finest = 1e-30
        for index in range(len(starts) - 2, -1, -1):
            band = values[tile, starts[index] : starts[index + 1]]
            band_codes = codes[tile, starts[index] : starts[index + 1]]
            # Magnitudes order as their bit patterns do, and an integer maximum vectorises.
            top = np.int32(0)
            for i in range(len(band)):
                top = max(top, np.int32(np.float32(band[i]).view(np.int32) & 0x7FFFFFFF))
            peak = float(np.int32(top).view(np.float32))
            finest = max(finest, peak * _RESIDUE)
            steps[tile, index] = 2.0 ** np.ceil(np.log2(max(peak / 32767.0, finest)))
            scale = np.float32(1) / steps[tile, index]
            for i in range(len(band)):
                band_codes[i] = np.int32(np.rint(band[i] * scale))


@kernel
def _unpack(codes: Array, steps: Array, starts: Array, values: Array) -> None:
    for tile in range(len(values)):
        for index in range(len(starts) - 1):
            band = values[tile, starts[index] : starts[index + 1]]
            band_codes, step = codes[tile, starts[index] : starts[index + 1]], steps[tile, index]
            for i in range(len(band)):
                band[i] = np.float32(band_codes[i]) * step
