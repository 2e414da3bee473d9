"""Windows of an image as grey levels, through Rasterio."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.rasters.radiometry import BYTE_LEVEL, covering_level
from wavcore.rasters.scenes import as_text
from wavcore.rasters.tiling import Box

Image: TypeAlias = str | os.PathLike[str] | Array
"""A file, or an array of shape (height, width) or (height, width, bands)."""

MAX_SIDE = 1_000_000
_LUMA = [0.299, 0.587, 0.114]
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_SAMPLE_SIDE = 2048
_ABSURD = 1e9  # values beyond this are undeclared no-data marks, and would overflow the fits
# GDAL's shortcut for whole PNGs returns a truncated file without complaint.
_STRICT = {"GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO"}

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio")


class Raster:
    """An open image. Colour is read as luminance, and pixels with no data as NaN."""

    def __init__(self, dataset: Any, name: str) -> None:
        self._dataset, self.name = dataset, name
        self.box = Box(0, 0, dataset.width, dataset.height)
        if not dataset.count:
            raise SceneError(f"{name} has no bands.")
        if dataset.dtypes[0].startswith("complex"):
            raise SceneError(f"{name} holds complex numbers. Save their magnitude instead.")
        if max(dataset.shape) > MAX_SIDE:
            raise SceneError(f"{name} is over the limit of {MAX_SIDE:,} pixels a side.")
        meanings = list(dataset.colorinterp)
        self._has_palette = meanings[0] == ColorInterp.palette
        self.dtype: str = "uint8" if self._has_palette else dataset.dtypes[0]
        if set(_RGB) <= set(meanings):
            self._bands = [meanings.index(colour) + 1 for colour in _RGB]
        else:
            self._bands = [1, 2, 3] if dataset.count >= 3 else [1]

    @property
    def georeference(self) -> dict[str, Any]:
        """What Rasterio needs to write another file over the same ground."""
        return {"crs": self._dataset.crs, "transform": self._dataset.transform} if self._dataset.crs else {}

    def grey(self, box: Box, white_level: float) -> Array:
        """A float32 window in which `white_level` is 255."""
        dataset, window, gain = self._dataset, Window(*box), BYTE_LEVEL / white_level
        with _explained(self.name):
            bands = dataset.read(self._bands, window=window)
            masked = any(MaskFlags.all_valid not in flags for flags in dataset.mask_flag_enums)
            gaps = dataset.dataset_mask(window=window) == 0 if masked else None
        if self._has_palette:
            palette = dataset.colormap(1)
            colours = np.array([palette[index][:3] for index in range(len(palette))], np.uint8)
            bands = colours.T.take(bands[0], axis=1, mode="clip")
        if bands.dtype.kind == "f":
            absurd = ~(np.abs(bands) < _ABSURD).all(axis=0)
            bands[:, absurd] = 0
            gaps = absurd if gaps is None else gaps | absurd
        weights = _LUMA if len(bands) == 3 else [1.0]
        grey = np.multiply(bands[0], weights[0] * gain, dtype=np.float32)
        for band, weight in zip(bands[1:], weights[1:], strict=True):
            grey += np.multiply(band, weight * gain, dtype=np.float32)
        if gaps is not None:
            grey[gaps] = np.nan
        return grey

    def own_level(self) -> float:
        """The top of the declared bit depth, else of the smallest that covers the data or a sample of it."""
        integer = np.issubdtype(self.dtype, np.integer)
        if integer and (bits := self._dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS")):
            return 2.0 ** int(bits) - 1
        shape = tuple(min(side, _SAMPLE_SIDE) for side in self._dataset.shape)
        with _explained(self.name):
            values = self._dataset.read(self._bands, out_shape=shape, masked=True).filled(0)
        return covering_level(float(values.max(initial=0, where=np.abs(values) < _ABSURD)), integer)


@contextmanager
def open_views(images: Sequence[Image]) -> Iterator[list[Raster]]:
    """A single image, or the right and the left view of a rectified pair."""
    with rasterio.Env(**_STRICT), ExitStack() as stack:
        views = [_open(image, stack) for image in images]
        if views[0].box != views[-1].box:
            sizes = " and ".join(f"{view.name} is {view.box.width} x {view.box.height}" for view in views)
            raise SceneError(f"The views of a rectified pair have one size, but {sizes}.")
        yield views


def _open(image: Image, stack: ExitStack) -> Raster:
    if isinstance(image, np.ndarray):
        if image.ndim not in (2, 3) or not image.size or not rasterio.dtypes.check_dtype(image.dtype.name):
            raise SceneError("An image array holds numbers, as (height, width) or (height, width, bands).")
        bands = np.moveaxis(np.atleast_3d(image), 2, 0)
        count, height, width = bands.shape
        if count > max(height, 4):
            raise SceneError(f"An array of shape {image.shape} has its bands first; they belong last.")
        dataset = stack.enter_context(
            rasterio.open("", "w+", "MEM", width, height, count, dtype=image.dtype.name)
        )
        dataset.write(bands.astype(image.dtype.name))
        return Raster(dataset, "The array")
    path = Path(image).expanduser()
    if as_text(str(path)) != str(path):
        raise SceneError(f"GDAL cannot open {str(path)!r}, whose name is not UTF-8. Rename it.")
    if not path.is_file():
        raise SceneError(f"There is no file at {path}.")
    with _explained(str(path)):
        return Raster(stack.enter_context(rasterio.open(path.absolute())), str(path))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except RasterioError as error:
        raise SceneError(f"{name} cannot be read: {error.__cause__ or error}") from None
