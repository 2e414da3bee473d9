"""A VRT stands for the files that it is a mosaic of."""

from collections.abc import Sequence
from contextlib import suppress
from xml.etree import ElementTree

from wavcore import locations
from wavcore.locations import Stamp, joined, path_of


def is_mosaic(file: str) -> bool:
    return file[-4:].lower() == ".vrt"


def members(file: str) -> list[str]:
    """Those that it names beside itself or by a path. A broken one is left for GDAL to explain."""
    with suppress(OSError, ElementTree.ParseError):
        path = path_of(file)
        names = ElementTree.fromstring(path.read_bytes()).iter("SourceFilename")
        texts = (
            name.text
            for name in names
            if name.text and not name.text.startswith("/vsi") and ":" not in name.text
        )
        return sorted({joined(path.parent, text) for text in texts})
    return []


def stamps(files: Sequence[str]) -> list[Stamp]:
    """That of a mosaic changes with any member's, and is None if one is missing."""
    found = locations.stamps(files)
    for place, (file, own) in enumerate(zip(files, found, strict=True)):
        if own and is_mosaic(file):
            parts = [own, *locations.stamps(members(file))]
            present = [part for part in parts if part]
            found[place] = [sum(each) for each in zip(*present, strict=True)] if present == parts else None
    return found
