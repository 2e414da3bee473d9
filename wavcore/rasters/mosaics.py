"""A VRT stands for the files that it is made of, as a mosaic or by warping."""

from contextlib import suppress
from xml.etree import ElementTree

from wavcore.locations import joined, path_of
from wavcore.rasters.variables import file_of


def is_mosaic(file: str) -> bool:
    return file[-4:].lower() == ".vrt"


def members(file: str) -> list[str]:
    """All the files that it draws on, through other VRTs too. Any other kind of file has none."""
    found, unread = {file}, [file]
    while unread:
        if is_mosaic(latest := unread.pop()):
            unread += (new := _named_in(latest) - found)
            found |= new
    return sorted(found - {file})


def _named_in(file: str) -> set[str]:
    """Those beside it or at a path. A broken one is left for GDAL to explain."""
    with suppress(OSError, ValueError, LookupError, ElementTree.ParseError):
        path = path_of(file)
        tags = ElementTree.fromstring(path.read_bytes()).iter()
        names = (
            file_of(tag.text) for tag in tags if tag.tag in ("SourceFilename", "SourceDataset") and tag.text
        )
        return {
            joined(path.parent, name) for name in names if not name.startswith("/vsi") and ":" not in name
        }
    return set()
