"""GeoTIFFs that are written whole or not at all."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.windows import Window

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.outputs.targets import check_targets, replacing
from wavcore.planes import Box


class GeoTiff:
    """A file that is being written, a window at a time."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self._checksums: dict[tuple[Box, bool], int] = {}

    def write(self, bands: Array, box: Box, valid: Array | None = None) -> None:
        """Of shape (bands, height, width), and perhaps with a mask."""
        stored = np.ascontiguousarray(bands, self.dataset.dtypes[0])
        self.dataset.write(stored, window=Window(*box))
        self._checksums[box, False] = zlib.crc32(stored.data)
        if valid is not None:
            self.dataset.write_mask(valid, window=Window(*box))
            self._checksums[box, True] = zlib.crc32(valid.tobytes())

    def is_in(self, path: Path) -> bool:
        """Whether all of it reads back. GDAL keeps quiet about a write that fails as it closes a file."""
        with rasterio.open(path) as file:
            for (box, is_mask), checksum in self._checksums.items():
                window = Window(*box)
                found = file.read_masks(1, window=window) > 0 if is_mask else file.read(window=window)
                if zlib.crc32(found.data) != checksum:
                    return False
        return True


@contextmanager
def geotiff(draft: Path, size: Sequence[int], count: int, **profile: Any) -> Iterator[GeoTiff]:
    """Open for writing. It is an error if the file is not whole in the end."""
    failure = WavdexError(
        f"{draft.name} could not be written in full, so nothing was replaced. Is the disk full?"
    )
    try:
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK="YES"),
            rasterio.open(draft, "w", "GTiff", *size, count, tiled=True, **profile) as dataset,
        ):
            yield (file := GeoTiff(dataset))
        if not file.is_in(draft):
            raise failure
    except RasterioError:
        raise failure from None


def cloud_optimised(values: Array, crs: str | None, transform: Any) -> bytes:
    """The file of one band, with overviews, in which NaN is no data. It is made in memory."""
    place = {"crs": crs} if transform.is_identity else {"crs": crs, "transform": transform}
    options = {"compress": "deflate", "overview_resampling": "average", "nodata": np.nan}
    with rasterio.MemoryFile() as file:
        with file.open("COG", *values.shape[::-1], 1, dtype=values.dtype, **place, **options) as dataset:
            dataset.write(values, 1)
        return bytes(file.read())


def write_images(
    images: Mapping[str, Array], folder: Path, inputs: Iterable[str], overwrite: bool
) -> list[Path]:
    """As NAME.tif in float32."""
    paths = [folder / f"{name}.tif" for name in images]
    check_targets(paths, inputs, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for path, image in zip(paths, images.values(), strict=True):
            bands, box = np.moveaxis(np.atleast_3d(image), 2, 0), Box(0, 0, *image.shape[1::-1])
            with geotiff(drafts.enter_context(replacing(path)), box[2:], len(bands), dtype="float32") as file:
                file.write(bands, box)
    return paths
