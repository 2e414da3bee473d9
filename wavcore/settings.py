"""Every setting that affects what is stored for a tile. A store keeps those it was first indexed with."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, Self

from wavcore.errors import StoreError, WavdexError, look_up
from wavcore.quantize import QUANTIZERS
from wavcore.stereo import MATCHERS
from wavcore.transforms import wavelet_name

MAX_TILE = 2048
MAX_LEVELS = 6
MIN_RATE, MAX_RATE = 0.01, 8


@dataclass(frozen=True)
class Settings:
    tile: int = 256
    stride: int = 256
    wavelet: str = "9/7"
    levels: int = 3
    disparity: str = "sgm"
    white_level: float | None = None
    resolution: float | None = None
    """Metres per pixel. None until a scene has one; 0 leaves each scene at its own."""
    dem: str | None = None
    bands: str | None = None
    """Their numbers from 1, with commas: three to take as red, green and blue, or one as grey."""
    quantizer: str | None = None
    rate: float | None = None
    """Bits per pixel of each view."""
    signatures_only: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "wavelet", wavelet_name(self.wavelet))
        object.__setattr__(self, "disparity", self.disparity.lower())
        object.__setattr__(self, "bands", self.bands and _band_list(self.bands))
        look_up("disparity method", self.disparity, MATCHERS)
        if not 1 <= self.levels <= MAX_LEVELS:
            raise WavdexError(f"--levels must be from 1 to {MAX_LEVELS}, not {self.levels}.")
        if not self.min_side <= self.tile <= MAX_TILE:
            span = f"from {self.min_side} to {MAX_TILE} pixels"
            raise WavdexError(f"With {self.levels} levels, --tile must be {span}, not {self.tile}.")
        if not self.tile / 16 <= self.stride <= self.tile:
            span = f"from {math.ceil(self.tile / 16)} to {self.tile} pixels"
            raise WavdexError(f"With this tile, --stride must be {span}, not {self.stride}.")
        if self.white_level is not None and not 0 < self.white_level < math.inf:
            raise WavdexError(f"--white-level must be a positive number, not {self.white_level:g}.")
        if (self.quantizer is None) != (self.rate is None):
            raise WavdexError("--quantizer and --rate go together, such as --quantizer uq --rate 0.5.")
        if self.quantizer is not None and self.rate is not None:
            object.__setattr__(self, "quantizer", self.quantizer.lower())
            look_up("quantizer", self.quantizer, QUANTIZERS)
            check_rate(self.rate)
        if self.resolution is not None and not 0 <= self.resolution < math.inf:
            raise WavdexError(f"--resolution must be in metres per pixel, or 0, not {self.resolution:g}.")

    @property
    def band_numbers(self) -> list[int]:
        return [int(number) for number in self.bands.split(",")] if self.bands else []

    @property
    def min_side(self) -> int:
        """The smallest image whose coarsest bands have enough samples to fit."""
        return 4 * 2**self.levels

    def changed(self, **given: Any) -> Self:
        """With these values instead. A new tile comes with no overlap, unless a stride is given too."""
        if given.get("tile", self.tile) != self.tile:
            given.setdefault("stride", given["tile"])
        return replace(self, **given)

    def confirm(self, **given: Any) -> None:
        """Refuse, by name, any given value that conflicts with these stored settings."""
        spelling = {
            "wavelet": wavelet_name,
            "disparity": str.lower,
            "quantizer": str.lower,
            "bands": _band_list,
        }
        stored = {name: "none" if value is None else value for name, value in vars(self).items()}
        conflicts = [
            f"--{name.replace('_', '-')} is {value} but the store has {stored[name]}"
            for name, value in given.items()
            if spelling.get(name, lambda same: same)(value) != stored[name]
        ]
        if conflicts:
            raise StoreError(f"{'; '.join(conflicts)}. Leave that out, or index into a new store.")


def check_rate(rate: float) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise WavdexError(f"A rate is from {MIN_RATE} to {MAX_RATE} bits per pixel, not {rate:g}.")


def _band_list(bands: object) -> str:
    """One spelling for `4, 3, 2` and for (4, 3, 2)."""
    numbers = str(bands).strip("()[]").replace(",", " ").split()
    if len(numbers) not in (1, 3) or not all(re.fullmatch("[1-9][0-9]{0,4}", each) for each in numbers):
        raise WavdexError(f"--bands takes one band or three, counted from 1, such as 4,3,2; not {bands!r}.")
    return ",".join(numbers)
