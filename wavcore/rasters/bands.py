"""Which bands of a file are its colours, and what their stored values mean."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags, Resampling

from wavcore.kernels import Array

_COLOURS = ("red", "green", "blue")
_ABSURD = 1e9  # values beyond this are undeclared no-data marks, and would overflow the fits
_INFRARED = {"nir", "ir", "swir", "infrared", "infra", "edge"}


def meanings(dataset: Any) -> list[str]:
    """For each band, such as `red` or `alpha`. Descriptions win, since writers tag RGBA by default."""
    described = [_described(text or "") for text in dataset.descriptions]
    names_colours = all(colour in described for colour in _COLOURS)
    return [
        own or ("" if names_colours and tagged.name in _COLOURS else tagged.name)
        for own, tagged in zip(described, dataset.colorinterp, strict=True)
    ]


def _described(text: str) -> str:
    words = set(re.findall("[a-z]+", text.lower()))
    if words & _INFRARED:
        return "infrared"
    named = [name for name in (*_COLOURS, "alpha") if name in words or text.strip().lower() == name[0] != "a"]
    return named[0] if len(named) == 1 and "coastal" not in words else ""


def colour_bands(dataset: Any) -> list[int]:
    """Red, green and blue if the file names them; else its first three, or its first as grey."""
    found = meanings(dataset)
    if all(colour in found for colour in _COLOURS):
        return [found.index(colour) + 1 for colour in _COLOURS]
    others = data_bands(dataset)
    return others[:3] if len(others) >= 3 else others[:1]


def data_bands(dataset: Any) -> list[int]:
    return [number for number, meaning in enumerate(meanings(dataset), 1) if meaning != "alpha"] or [1]


def has_palette(dataset: Any) -> bool:
    return bool(dataset.colorinterp[0] == ColorInterp.palette)


def declared_bits(dataset: Any) -> int:
    """Its bit depth, or 0 if the file gives none."""
    return int(dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", 0))


def is_lossy(dataset: Any) -> bool:
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    is_jpeg = "JPEG" in (dataset.driver, structure.get("COMPRESSION", "").removeprefix("YCbCr "))
    return is_jpeg or bool(structure.get("COMPRESSION_REVERSIBILITY", "").startswith("LOSSY"))


def read_bands(
    dataset: Any, numbers: Sequence[int], resampling: Resampling, **where: Any
) -> tuple[Array, Array | None]:
    """Their stored values in one data type, with a palette looked up; and any pixels that have none."""
    resampling = Resampling.nearest if has_palette(dataset) else resampling
    if len({dataset.dtypes[number - 1] for number in numbers}) == 1:
        bands = dataset.read(list(numbers), resampling=resampling, **where)
    else:
        bands = np.stack([dataset.read(number, resampling=resampling, **where) for number in numbers])
    gaps = _tagged_gaps(dataset, numbers, bands, where)
    if has_palette(dataset):
        palette = dataset.colormap(1)
        colours = np.array([palette[index] for index in range(len(palette))], np.uint8)
        *rgb, alpha = colours.T.take(bands[0], axis=1, mode="clip")
        bands, gaps = np.array(rgb), [*gaps, alpha == 0]
    elif bands.dtype == np.uint8 and (bits := declared_bits(dataset)):
        bands *= np.uint8(255 // (2**bits - 1))  # as a viewer shows 1, 2 or 4 bits
    elif bands.dtype.kind == "f":
        bands = bands.astype(np.promote_types(bands.dtype, np.float32), copy=False)
        gaps.append(~(np.abs(bands) < _ABSURD).all(axis=0))
        bands[:, gaps[-1]] = 0
    return bands, np.logical_or.reduce(gaps) if gaps else None


def _tagged_gaps(dataset: Any, numbers: Sequence[int], bands: Array, where: dict[str, Any]) -> list[Array]:
    """By alpha, a mask and no-data values. GDAL's own mask heeds only one, and alpha only in some files."""
    alphas = [n for n, meaning in enumerate(meanings(dataset), 1) if meaning == "alpha" and n not in numbers]
    gaps = [dataset.read(number, **where) == 0 for number in alphas]
    flags = dataset.mask_flag_enums[numbers[0] - 1]
    if MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
        gaps.append(dataset.read_masks(numbers[0], **where) == 0)
        if MaskFlags.nodata in flags:  # the values together are one transparent colour
            return gaps
    marks = [dataset.nodatavals[number - 1] for number in numbers]
    if marked := [band == mark for band, mark in zip(bands, marks, strict=True) if mark is not None]:
        # Pure red has two zeros, so bytes that share one mark must all have it.
        together = bands.dtype == np.uint8 and len(set(marks)) == 1
        gaps.append((np.logical_and if together else np.logical_or).reduce(marked))
    return gaps
