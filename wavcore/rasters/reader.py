"""Windows of an open image as grey levels and colour, and where the image lies."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import rasterio
from PIL.PngImagePlugin import PngImageFile
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.windows import Window

from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.locations import is_remote
from wavcore.models.contrast import usual_range
from wavcore.planes import Box, Plane, enlargement
from wavcore.rasters import collars
from wavcore.rasters.bands import (
    colour_bands,
    data_bands,
    declared_bits,
    has_palette,
    is_lossy,
    meanings,
    read_bands,
)
from wavcore.rasters.georeference import Camera, Georeference, Projection, ortho_ready
from wavcore.rasters.radiometry import BYTE_LEVEL, COLOUR_GAINS, LUMA, covering_level
from wavcore.rasters.sidecars import lacks_tile_offset

MAX_SIDE = 1_000_000
_SAMPLE_SIDE = 2048
# GDAL takes an overview up to this many times coarser than asked for. It holds inside a VRT too.
_NO_OVERVIEWS = {"GDAL_OVERVIEW_OVERSAMPLING_THRESHOLD": "0.0001"}
_RESAMPLED_FRINGE, _LOSSY_FRINGE = 2, 16  # pixels beside a collar that its fill has bled into


class Raster:
    """An open image. Colour is read as luminance, and pixels with no data as NaN."""

    def __init__(self, dataset: Any, path: Path | None = None) -> None:
        self.dataset, self.path = dataset, path
        self.name = name = str(path or "The array")
        self.box = Box(0, 0, dataset.width, dataset.height)
        self._mask: Raster | None = None
        self._last: tuple[Box, Array, Array | None] | None = None
        self._is_preview = False
        self._fills: dict[tuple[int, ...], collars.Fill | None] = {}
        if not dataset.count:
            variables = "".join(f" Name one variable, such as {each}." for each in dataset.subdatasets[:1])
            raise SceneError(f"{name} has no bands.{variables}")
        if any(dtype.startswith("complex") for dtype in dataset.dtypes):
            raise SceneError(f"{name} holds complex numbers. Save their magnitude instead.")
        if max(dataset.shape) > MAX_SIDE:
            raise SceneError(f"{name} is over the limit of {MAX_SIDE:,} pixels a side.")
        self.bands = [1] if has_palette(dataset) else colour_bands(dataset)

    def choose(self, bands: Sequence[int]) -> None:
        """Take these as red, green and blue, or one as grey. An image of one band stays as it is."""
        if self.dataset.count == 1 or not bands:
            return
        if max(bands) > self.dataset.count:
            raise SceneError(
                f"{self.name} has {self.dataset.count} bands, so no band {max(bands)} for --bands."
            )
        self.bands = list(bands)

    def hide(self, mask: Raster) -> None:
        """Pixels where the mask is not zero become gaps. It covers the same ground, perhaps more coarsely."""
        across, down = np.divide(self.box[2:], mask.box[2:])
        if abs(across / down - 1) > 0.02:
            sizes = (f"{each.name} is {each.box.width} x {each.box.height}" for each in (mask, self))
            raise SceneError(f"A mask has the shape of its view, but {' and '.join(sizes)}.")
        self._mask = mask

    def resized(self, width: int, height: int) -> Self:
        """The same image, resampled from its full resolution as it is read."""
        other = copy.copy(self)
        other.box, other._last = Box(0, 0, width, height), None
        return other

    def preview(self, width: int, height: int) -> Self:
        """As `resized`, but perhaps from the file's overviews, whose texture cannot be trusted."""
        other = self.resized(width, height)
        other._is_preview = True
        return other

    @property
    def dtype(self) -> str:
        """That of its values, once any scale and offset are applied."""
        if has_palette(self.dataset):
            return "uint8"
        stored = np.result_type(*(self.dataset.dtypes[band - 1] for band in self.bands))
        return "float32" if self.is_scaled else stored.name

    @property
    def is_scaled(self) -> bool:
        return bool((self._units != (1, 0)).any())

    @property
    def _units(self) -> Array:
        """The scale and offset of each chosen band."""
        return np.transpose([self.dataset.scales, self.dataset.offsets])[np.subtract(self.bands, 1)]

    @property
    def is_grey(self) -> bool:
        return len(self.bands) == 1 and not has_palette(self.dataset)

    @property
    def to_file(self) -> Array:
        """From its pixels to the file's, which differ if it is `resized`."""
        return enlargement(self.dataset.width / self.box.width, self.dataset.height / self.box.height)

    @property
    def projection(self) -> Projection | None:
        crs, transform = self.dataset.crs, self.dataset.transform
        on_a_map = crs and (crs.is_geographic or crs.is_projected)
        usable = on_a_map and not (transform.is_identity or transform.is_degenerate)
        return Projection(self.to_file, crs, transform, self.dataset.shape) if usable else None

    @property
    def camera(self) -> Camera | None:
        try:
            rpcs = self.dataset.rpcs
        except KeyError, ValueError, IndexError:  # tags that are incomplete
            return None
        return Camera(self.to_file, rpcs) if rpcs and not self.is_stray_tile else None

    @cached_property
    def is_stray_tile(self) -> bool:
        return self.path is not None and lacks_tile_offset(self.path, self.dataset.files)

    @property
    def georeference(self) -> Georeference | None:
        projection, camera = self.projection, self.camera
        return (projection and camera and ortho_ready(camera, projection, self.box)) or projection or camera

    @property
    def resolution(self) -> list[float] | None:
        """Metres per pixel at its centre, in x and in y."""
        reference = self.georeference
        return reference.resolution(self.box.centre) if reference else None

    @property
    def profile(self) -> dict[str, Any]:
        """What Rasterio needs to write another file over the same ground."""
        placed = {"crs": self.dataset.crs, "transform": self.dataset.transform} if self.dataset.crs else {}
        return placed | ({"rpcs": self.dataset.rpcs} if self.camera else {})

    @property
    def tags(self) -> str:
        """All that a sidecar may have said about how to read it and where it lies."""
        file, camera = self.dataset, self.camera
        place = file.crs and file.crs.to_wkt(), file.transform[:6], camera and camera.rpcs.to_dict()
        return repr([*place, meanings(file), file.nodatavals, file.scales, file.offsets, declared_bits(file)])

    def white_level(self, given: float | None = None, box: Box | None = None) -> float:
        """The value of white. One that is `given` as a stored value wins, and then a declared bit depth.

        Otherwise it follows from the pixels of `box`, or of the whole image.
        """
        if given:
            scale, offset = self._units[0].tolist()
            return abs(given * scale + offset) or given
        integer = np.issubdtype(self.dtype, np.integer)
        if self.dtype == "uint8":
            return BYTE_LEVEL
        if integer and (bits := declared_bits(self.dataset)):
            return 2.0**bits - 1
        sample = self.picture(box or self.box, BYTE_LEVEL, _SAMPLE_SIDE)[::3, ::3]
        known = sample[~np.isnan(sample)]
        return covering_level(usual_range(known)[1] if known.size else 0, integer)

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

    def picture(self, box: Box, white_level: float, side: int) -> Array:
        """To look at: (height, width, 3) or grey, scaled as `plane` is, and at most `side` each way."""
        scale = min(side / max(box[2:]), 1)
        small = self.preview(*(max(round(scale * each), 1) for each in self.box[2:]))
        size = np.rint(scale * np.array(box[2:])).clip(1, small.box[2:]).astype(int)
        corner = np.minimum(np.rint(scale * np.array(box[:2])).astype(int), small.box[2:] - size)
        bands, gaps = small._measured(Box(*corner.tolist(), *size.tolist()))
        pixels = np.moveaxis(bands, 0, 2) * np.float32(BYTE_LEVEL / white_level)
        if gaps is not None:
            pixels[gaps] = np.nan
        return pixels if len(bands) == 3 else pixels[..., 0]

    def numbers(self, box: Box, scaled: bool) -> Plane:
        """A window of a band that is no picture, so that a constant stretch of it is no collar."""
        if not box.area:
            return self.plane(box, BYTE_LEVEL)
        bands, gaps = self._stored(box, self.bands)
        values = (self._in_units(bands) if scaled else bands)[0].astype(np.float32)
        return Plane(box, values if gaps is None else np.where(gaps, np.nan, values))

    def read(self, box: Box, bands: Sequence[int] = ()) -> tuple[Array, Array | None]:
        """Bands as stored, by default all but alpha, with a palette looked up; and any gaps."""
        numbers = bands or data_bands(self.dataset)
        values, gaps = self._stored(box, numbers)
        suspects = collars.edge_values(values, gaps)
        fill = self.fill(numbers, values if box == self.box == self._file else None) if suspects else None
        if fill and fill in suspects:
            collar = collars.collar(values, fill, self._fringe)
            if box != self.box or not collar.all():  # a blank image surrounds nothing
                gaps = _either(gaps, collar)
        if self._mask:
            mask = self._mask.resized(*self.box[2:])
            with explained(mask.name), rasterio.Env(**_NO_OVERVIEWS):
                gaps = _either(gaps, mask.dataset.read(1, **mask._window(box)) != 0)
        return values, gaps

    def fill(self, bands: Sequence[int], whole: Array | None = None) -> collars.Fill | None:
        """The value of the file's collar, if it has one. `whole` saves reading its border again."""
        if (key := tuple(bands)) not in self._fills:
            file, lines = self.resized(*self._file[2:]), collars.border_lines(self._file)
            read = (
                file._stored(line, bands)[0] if whole is None else whole[:, *line.slices(self._file)]
                for line in lines
            )
            self._fills[key] = collars.fill_of(
                (line.reshape(len(line), -1) for line in read), is_lossy(self.dataset)
            )
        return self._fills[key]

    @cached_property
    def _file(self) -> Box:
        return Box(0, 0, self.dataset.width, self.dataset.height)

    @property
    def _fringe(self) -> int:
        bled = math.ceil(is_lossy(self.dataset) * _LOSSY_FRINGE * self.box.width / self._file.width)
        return bled + _RESAMPLED_FRINGE * (self.box != self._file)

    def _measured(self, box: Box) -> tuple[Array, Array | None]:
        """The chosen bands, in a type that OpenCV takes. Grey and colour share one reading."""
        if not self._last or box.inside(self._last[0]) != box:
            bands, gaps = self.read(box, self.bands)
            bands = self._in_units(bands)
            self._last = box, bands if bands.itemsize <= 2 else bands.astype(np.float32), gaps
        held, bands, gaps = self._last
        return bands[:, *box.slices(held)], None if gaps is None else gaps[box.slices(held)]

    def _in_units(self, bands: Array) -> Array:
        if not self.is_scaled:
            return bands
        scales, offsets = self._units.T[..., None, None].astype(np.float32)
        return bands * scales + offsets

    def _stored(self, box: Box, bands: Sequence[int]) -> tuple[Array, Array | None]:
        smooth = Resampling.average if self._file.area > self.box.area else Resampling.cubic
        options = {} if self._is_preview else _NO_OVERVIEWS
        with (
            explained(self.name),
            rasterio.Env(GDAL_PNG_WHOLE_IMAGE_OPTIM=self._is_sound_png(box), **options),
        ):
            return read_bands(self.dataset, bands, smooth, **self._window(box))

    def _window(self, box: Box) -> dict[str, Any]:
        across, down = self._file.width / self.box.width, self._file.height / self.box.height
        window = Window(box.x * across, box.y * down, box.width * across, box.height * down)
        return {"window": window, "out_shape": (box.height, box.width)}

    def _is_sound_png(self, box: Box) -> bool:
        """Whether to let GDAL take its shortcut, which is over twice as fast but misses a broken file."""
        if self.dataset.driver != "PNG" or box.area != self._file.area or is_remote(self.path):
            return False
        with suppress(OSError, SyntaxError), PngImageFile(self.name) as file:
            file.verify()
            return True
        return False


def at_size(views: Sequence[Raster], size: Sequence[int]) -> list[Raster]:
    """The first view at this width and height, and the others resampled alike."""
    gains = np.divide(size, views[0].box[2:])
    return [view.resized(*np.rint(gains * view.box[2:]).clip(1).astype(int).tolist()) for view in views]


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns Rasterio's errors into ones that name the file."""
    try:
        yield
    except RasterioError as error:
        raise SceneError(f"{name} cannot be read: {error.__cause__ or error}") from None


def _mix(first: Array, weight: float, second: Array, other_weight: float) -> Array:
    return cv2.addWeighted(first, float(weight), second, float(other_weight), 0, dtype=cv2.CV_32F)


def _either(gaps: Array | None, more: Array) -> Array:
    return more if gaps is None else gaps | more
