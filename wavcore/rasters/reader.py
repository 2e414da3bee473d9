"""Windows of an image as grey levels, through Rasterio."""

import copy
import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import rasterio
from PIL.PngImagePlugin import PngImageFile
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.locations import is_remote, path_of
from wavcore.planes import Box, Plane, enlargement
from wavcore.rasters.buckets import Surroundings
from wavcore.rasters.georeference import Camera, Georeference, Projection
from wavcore.rasters.radiometry import BYTE_LEVEL, COLOUR_GAINS, LUMA, covering_level
from wavcore.rasters.scenes import as_text

type Image = str | os.PathLike[str] | Array
"""A file, or an array of shape (height, width) or (height, width, bands)."""

MAX_SIDE = 1_000_000
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_SAMPLE_SIDE = 2048
_ABSURD = 1e9  # values beyond this are undeclared no-data marks, and would overflow the fits
UPRIGHT = {"@APPLY_ORIENTATION": "YES"}  # the @ lets drivers that have no such option ignore it
GDAL_OPTIONS = {
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # it returns a truncated file without complaint
    "GDAL_CACHEMAX": 400 << 20,  # a row of blocks of a wide, striped pair; the default grows with the machine
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # or each file opened lists a folder of perhaps 100,000
    "CPL_AWS_AUTODETECT_EC2": "NO",
}

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio")


class Raster:
    """An open image. Colour is read as luminance, and pixels with no data as NaN."""

    def __init__(self, dataset: Any, path: Path | None = None) -> None:
        self._dataset, self.path = dataset, path
        self.name = name = str(path or "The array")
        self.box = Box(0, 0, dataset.width, dataset.height)
        self._mask: Raster | None = None
        self._last: tuple[Box, Array, Array | None] | None = None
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

    def choose(self, bands: Sequence[int]) -> None:
        """Take these as red, green and blue, or one as grey. An image of one band stays as it is."""
        if self._dataset.count == 1 or not bands:
            return
        if max(bands) > self._dataset.count:
            raise SceneError(
                f"{self.name} has {self._dataset.count} bands, so no band {max(bands)} for --bands."
            )
        self._bands = list(bands)

    def hide(self, mask: Raster) -> None:
        """Pixels where the mask is not zero become gaps. It covers the same ground, perhaps more coarsely."""
        across, down = np.divide(self.box[2:], mask.box[2:])
        if abs(across / down - 1) > 0.02:
            sizes = (f"{each.name} is {each.box.width} x {each.box.height}" for each in (mask, self))
            raise SceneError(f"A mask has the shape of its view, but {' and '.join(sizes)}.")
        self._mask = mask

    def _marked(self, box: Box) -> Array:
        with _explained(self.name):
            return np.asarray(self._dataset.read(1, **self._window(box)) != 0)

    def _window(self, box: Box) -> dict[str, Any]:
        across, down = self._dataset.width / self.box.width, self._dataset.height / self.box.height
        window = Window(box.x * across, box.y * down, box.width * across, box.height * down)
        return {"window": window, "out_shape": (box.height, box.width)}

    @property
    def _is_masked(self) -> bool:
        return any(MaskFlags.all_valid not in flags for flags in self._dataset.mask_flag_enums)

    @property
    def _bits(self) -> int:
        """Its declared depth, if any."""
        return int(self._dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", 0))

    @property
    def is_grey(self) -> bool:
        return len(self._bands) == 1 and not self._has_palette

    @property
    def to_file(self) -> Array:
        """From its pixels to the file's, which differ if it is `resized`."""
        return enlargement(self._dataset.width / self.box.width, self._dataset.height / self.box.height)

    def resized(self, width: int, height: int) -> Self:
        """The same image, resampled as it is read."""
        other = copy.copy(self)
        other.box, other._last = Box(0, 0, width, height), None
        return other

    @property
    def projection(self) -> Projection | None:
        crs, transform = self._dataset.crs, self._dataset.transform
        on_a_map = crs and (crs.is_geographic or crs.is_projected)
        usable = on_a_map and not (transform.is_identity or transform.is_degenerate)
        return Projection(self.to_file, crs, transform) if usable else None

    @property
    def camera(self) -> Camera | None:
        try:
            rpcs = self._dataset.rpcs
        except KeyError, ValueError, IndexError:  # tags that are incomplete
            return None
        return Camera(self.to_file, rpcs) if rpcs else None

    @property
    def georeference(self) -> Georeference | None:
        return self.projection or self.camera

    @property
    def resolution(self) -> list[float] | None:
        """Metres per pixel at its centre, in x and in y."""
        reference = self.georeference
        return reference.resolution(self.box.centre) if reference else None

    @property
    def profile(self) -> dict[str, Any]:
        """What Rasterio needs to write another file over the same ground."""
        placed = {"crs": self._dataset.crs, "transform": self._dataset.transform} if self._dataset.crs else {}
        return placed | ({"rpcs": self._dataset.rpcs} if self.camera else {})

    def plane(self, box: Box, white_level: float) -> Plane:
        """A float32 window of luminance in which `white_level` is 255."""
        if not box.area:
            return Plane(box, np.empty((box.height, box.width), np.float32))
        bands, gaps = self._measured(box)
        if len(bands) == 3:
            red, green, blue = np.multiply(LUMA, BYTE_LEVEL / white_level)
            grey = _mix(_mix(bands[0], red, bands[1], green), 1, bands[2], blue)
        else:
            grey = np.multiply(bands[0], BYTE_LEVEL / white_level, dtype=np.float32)
        if gaps is not None:
            grey[gaps] = np.nan
        return Plane(box, grey)

    def picture(self, box: Box, white_level: float) -> Array:
        """To look at: (height, width, 3) or grey, scaled as `plane` is."""
        bands, gaps = self.read(box, self._bands)
        pixels = np.moveaxis(bands, 0, 2) * np.float32(BYTE_LEVEL / white_level)
        if gaps is not None:
            pixels[gaps] = np.nan
        return pixels if len(bands) == 3 else pixels[..., 0]

    def colour(self, box: Box, white_level: float) -> list[Array]:
        """Red less green, and blue less both, scaled as `plane` is."""
        (red, green, blue), gaps = self._measured(box)
        warm, cool = COLOUR_GAINS * (BYTE_LEVEL / white_level)
        # Equal bands must cancel exactly, so the gains come afterwards.
        redder, bluer = (_mix(band, 1, green, -1) for band in (red, blue))
        bluer = _mix(bluer, cool, redder, -cool / 2)
        redder *= warm
        if gaps is not None:
            redder[gaps] = bluer[gaps] = np.nan
        return [redder, bluer]

    def _measured(self, box: Box) -> tuple[Array, Array | None]:
        """The chosen bands, in a type that OpenCV takes. Grey and colour share one reading."""
        if not self._last or box.inside(self._last[0]) != box:
            bands, gaps = self.read(box, self._bands)
            self._last = box, bands if bands.itemsize <= 2 else bands.astype(np.float32), gaps
        held, bands, gaps = self._last
        return bands[:, *box.slices(held)], None if gaps is None else gaps[box.slices(held)]

    def read(self, box: Box, indexes: list[int] | None = None) -> tuple[Array, Array | None]:
        """Bands as stored, by default all but alpha, with a palette looked up; and any gaps."""
        dataset, where = self._dataset, self._window(box)
        indexes = indexes or [n for n, each in enumerate(dataset.colorinterp, 1) if each != ColorInterp.alpha]
        smooth = Resampling.average if dataset.width * dataset.height > self.box.area else Resampling.cubic
        with _explained(self.name), rasterio.Env(GDAL_PNG_WHOLE_IMAGE_OPTIM=self._is_sound_png(box)):
            bands = dataset.read(
                indexes, resampling=Resampling.nearest if self._has_palette else smooth, **where
            )
            gaps = dataset.dataset_mask(**where) == 0 if self._is_masked else None
            # Pure red has two zeros, but in deep data a band's no-data value is never a measurement.
            if gaps is not None and len(indexes) > 1 and dataset.nodata and self.dtype != "uint8":
                gaps |= (dataset.read_masks(indexes, **where) == 0).any(axis=0)
        if self._mask:
            gaps = _either(gaps, self._mask.resized(*self.box[2:])._marked(box))
        if self._has_palette:
            palette = dataset.colormap(1)
            colours = np.array([palette[index] for index in range(len(palette))], np.uint8)
            *rgb, alpha = colours.T.take(bands[0], axis=1, mode="clip")
            bands, gaps = np.array(rgb), _either(gaps, alpha == 0)
        elif self.dtype == "uint8" and self._bits:
            bands *= np.uint8(255 // (2**self._bits - 1))  # as a viewer shows 1, 2 or 4 bits
        if bands.dtype.kind == "f":
            absurd = ~(np.abs(bands) < _ABSURD).all(axis=0)
            bands[:, absurd] = 0
            gaps = _either(gaps, absurd)
        return bands, gaps

    def _is_sound_png(self, box: Box) -> bool:
        """Whether to let GDAL take its shortcut, which is over twice as fast but misses a broken file."""
        if (
            self._dataset.driver != "PNG"
            or box.area != math.prod(self._dataset.shape)
            or is_remote(self.path)
        ):
            return False
        with suppress(OSError, SyntaxError), PngImageFile(self.name) as file:
            file.verify()
            return True
        return False

    def own_level(self) -> float:
        """The top of the declared bit depth, else of the smallest that covers the data or a sample of it."""
        integer = np.issubdtype(self.dtype, np.integer)
        if integer and self._bits:
            return 2.0**self._bits - 1
        return covering_level(self._peak(), integer)

    def full_scale(self) -> float:
        """A white level for matching alone, which needs contrast but no comparison with other scenes."""
        return BYTE_LEVEL if self.dtype == "uint8" else self._peak() or 1.0

    def _peak(self) -> float:
        shape = tuple(min(side, _SAMPLE_SIDE) for side in self._dataset.shape)
        with _explained(self.name):
            values = np.ma.filled(self._dataset.read(self._bands, out_shape=shape, masked=self._is_masked), 0)
        return float(values.max(initial=0, where=values.itemsize <= 2 or np.abs(values) < _ABSURD))


@contextmanager
def open_views(
    images: Sequence[Image], bands: Sequence[int] = (), masks: Sequence[str] = ()
) -> Iterator[list[Raster]]:
    """A single image, or the right and the left view of a pair."""
    with rasterio.Env(**GDAL_OPTIONS), ExitStack() as stack:
        views = [_open(image, stack) for image in images]
        for view in views[:2]:  # a third is a disparity
            view.choose(bands)
        for view, mask in zip(views[:2], masks, strict=False):
            if mask:
                view.hide(_open(mask, stack))
        yield views


def at_size(views: Sequence[Raster], size: Sequence[int]) -> list[Raster]:
    """The first view at this width and height, and the others resampled alike."""
    gains = np.divide(size, views[0].box[2:])
    return [view.resized(*np.rint(gains * view.box[2:]).clip(1).astype(int).tolist()) for view in views]


def _mix(first: Array, weight: float, second: Array, other_weight: float) -> Array:
    return cv2.addWeighted(first, float(weight), second, float(other_weight), 0, dtype=cv2.CV_32F)


def _either(gaps: Array | None, more: Array) -> Array:
    return more if gaps is None else gaps | more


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
        return Raster(dataset)
    path = path_of(image)
    if as_text(str(path)) != str(path):
        raise SceneError(f"GDAL cannot open {str(path)!r}, whose name is not UTF-8. Rename it.")
    with _explained(str(path)):
        bucket = Surroundings(path) if is_remote(path) else None
        if not (bucket.isfile(bucket.name) if bucket else path.is_file()):
            raise SceneError(f"There is no file at {path}.")
        dataset = rasterio.open(bucket.name if bucket else path.absolute(), opener=bucket, **UPRIGHT)
        return Raster(stack.enter_context(dataset), path)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except RasterioError as error:
        raise SceneError(f"{name} cannot be read: {error.__cause__ or error}") from None
