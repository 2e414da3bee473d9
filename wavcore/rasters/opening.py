"""Opening files and arrays with GDAL, under settings that keep it exact and off the network."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning

from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.locations import as_text, is_remote, path_of
from wavcore.rasters.buckets import Surroundings
from wavcore.rasters.reader import Raster, explained
from wavcore.rasters.sidecars import has_odd_case
from wavcore.rasters.variables import Variable, file_of

type Image = str | os.PathLike[str] | Array
"""A file, or an array of shape (height, width) or (height, width, bands)."""

UPRIGHT = {"@APPLY_ORIENTATION": "YES"}  # the @ lets drivers that have no such option ignore it
_NOWHERE = "disabled://metadata"  # a scheme that libcurl refuses before it connects

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio")


def gdal_settings(list_folders: bool = False) -> Any:
    """A Rasterio environment to read in."""
    options = {
        "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # it returns a truncated file without complaint
        "GDAL_CACHEMAX": 400 << 20,  # a row of blocks of a wide, striped pair; the default grows with RAM
        "GDAL_DISABLE_READDIR_ON_OPEN": not list_folders,  # a folder may hold 100,000 files
        "GDAL_READDIR_LIMIT_ON_OPEN": 0,
    }
    # A VRT can send GDAL to a bucket, and so to an instance's metadata service for keys. GDAL has no
    # switch for that: CPL_AWS_AUTODETECT_EC2=NO only skips the check of whether this is an instance.
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "true").lower() == "true":
        options |= {"CPL_GCE_SKIP": "YES", "CPL_AZURE_VM_API_ROOT_URL": "disabled"}
        if "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI" not in os.environ:  # which GDAL then uses instead
            options["CPL_AWS_EC2_API_ROOT_URL"] = _NOWHERE
    return rasterio.Env(**options)


@contextmanager
def open_views(
    images: Sequence[Image], bands: Sequence[int] = (), masks: Sequence[str] = ()
) -> Iterator[list[Raster]]:
    """A single image, or the right and the left view of a pair."""
    files = [path_of(file_of(str(image))) for image in images if not isinstance(image, np.ndarray)]
    with gdal_settings(any(is_remote(file) or has_odd_case(file) for file in files)), ExitStack() as stack:
        views = [_open(image, stack) for image in images]
        for view in views[:2]:  # a third is a disparity
            view.choose(bands)
        for view, mask in zip(views[:2], masks, strict=False):
            if mask:
                view.hide(_open(mask, stack))
        yield views


def _open(image: Image, stack: ExitStack) -> Raster:
    if isinstance(image, np.ndarray):
        return _open_array(image, stack)
    path, variable = path_of(file_of(str(image))), Variable.parse(str(image))
    if as_text(str(path)) != str(path):
        raise SceneError(f"GDAL cannot open {str(path)!r}, whose name is not UTF-8. Rename it.")
    if variable and is_remote(path):
        raise SceneError(f"GDAL reads a variable only from a file on a disk, which {path} is not.")
    with explained(str(image) if variable else str(path)):
        bucket = Surroundings(path) if is_remote(path) else None
        if not (bucket.isfile(bucket.name) if bucket else path.is_file()):
            raise SceneError(f"There is no file at {path}.")
        name = (
            bucket.name if bucket else variable.inside(str(path.absolute())) if variable else path.absolute()
        )
        return Raster(stack.enter_context(rasterio.open(name, opener=bucket, **UPRIGHT)), path)


def _open_array(image: Array, stack: ExitStack) -> Raster:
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
