"""What can be asked of a run of indexing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class IndexOptions:
    """Whatever is left out is taken from the store, or else from the defaults of `Settings`."""

    methods: Sequence[str] = ()
    """Added to those the store has."""
    labels: str | None = None
    single: bool = False
    retry_failed: bool = False
    prune: bool = False
    """Remove the stored scenes that the source no longer lists."""
    relearn: bool = False
    """Learn the metric again, and write every segment with it."""
    tile: int | None = None
    stride: int | None = None
    wavelet: str | None = None
    levels: int | None = None
    disparity: str | None = None
    white_level: float | None = None
    resolution: float | None = None
    dem: str | Path | None = None
    bands: str | list[int] | None = None
    quantizer: str | None = None
    rate: float | None = None
    signatures_only: bool | None = None
