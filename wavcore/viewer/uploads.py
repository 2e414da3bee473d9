"""Images dropped on the page. They are kept in a temporary folder while the server runs."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory

import rasterio
from rasterio import shutil

from wavcore.errors import WavdexError
from wavcore.rasters.opening import UPRIGHT, gdal_settings

MOST_BYTES = 64 << 20
_MOST_SIDE, _MOST_BANDS = 4096, 16
_LEAST_KEPT, _MOST_KEPT, _BYTES_KEPT = 32, 1000, 512 << 20  # small chips come by the hundred
# Formats that hold their own pixels. Others, such as VRT, can name any file on this machine.
_DRIVERS = ("GTiff", "PNG", "JPEG", "JP2OpenJPEG", "WEBP", "BMP", "GIF", "PNM")


class Uploads:
    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="wavdex-")
        self._paths: dict[str, Path] = {}
        self._sizes: dict[str, int] = {}

    def add(self, content: bytes) -> str:
        """Returns its name. It is kept as a TIFF of our own, which GDAL cannot take for anything else."""
        name = hashlib.sha256(content).hexdigest()[:20]
        if known := self._paths.pop(name, None):
            self._paths[name] = known  # it is now the latest
            return name
        path = Path(self._folder.name, f"{name}.tif")
        try:
            with (
                gdal_settings(),
                rasterio.MemoryFile(content or b" ") as file,
                rasterio.io.DatasetReader(file.name, driver=list(_DRIVERS), **UPRIGHT) as image,
            ):
                if max(image.shape) > _MOST_SIDE or image.count > _MOST_BANDS:
                    raise WavdexError(
                        f"An upload has at most {_MOST_SIDE} pixels a side and {_MOST_BANDS} bands."
                    )
                shutil.copy(image, path, driver="GTiff")
        except WavdexError:
            raise
        except Exception:  # a copy raises GDAL's own errors, which rasterio gives no public name
            raise WavdexError(
                "That is not a whole TIFF, PNG, JPEG, JPEG 2000, WebP, BMP, GIF or PNM image."
            ) from None
        self._paths[name] = path
        self._sizes[name] = path.stat().st_size
        for old in list(self._paths)[:-_LEAST_KEPT]:
            if len(self._paths) <= _MOST_KEPT and sum(self._sizes.values()) <= _BYTES_KEPT:
                break
            self._paths.pop(old).unlink()
            del self._sizes[old]
        return name

    def path(self, name: str) -> Path:
        if name not in self._paths:
            raise WavdexError("That upload is no longer on the server. Drop it in again.")
        return self._paths[name]
