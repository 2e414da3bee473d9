"""Whether an image's files have changed: quickly by their stamps, and surely by their content."""

import hashlib
import json
import posixpath
from collections.abc import Sequence

import xxhash

from wavcore import locations
from wavcore.locations import Stamp
from wavcore.rasters.mosaics import is_mosaic, members
from wavcore.rasters.sidecars import Sidecars
from wavcore.rasters.variables import file_of


def token(*facts: object) -> str:
    """A short name that differs whenever the facts do."""
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]


def stamps(images: Sequence[str]) -> list[Stamp]:
    """That of a mosaic changes with any member's, and is None if one is missing."""
    files = list(map(file_of, images))
    found = locations.stamps(files)
    for place, (file, own) in enumerate(zip(files, found, strict=True)):
        if own and is_mosaic(file):
            parts = [own, *locations.stamps(members(file))]
            present = [part for part in parts if part]
            found[place] = [sum(each) for each in zip(*present, strict=True)] if present == parts else None
    return found


def sidecar_stamps(images: Sequence[str]) -> list[list[Stamp]]:
    """For each image, those of its sidecars and of its members' sidecars. Each folder is listed once."""
    parts = [[posixpath.split(each) for each in _parts(image)] for image in images]
    names = locations.names_in({folder for each in parts for folder, _ in each})
    beside = {folder: Sidecars(each) for folder, each in names.items()}
    sidecars = [
        [f"{folder}/{name}" for folder, own in each for name in beside[folder].of(own)] for each in parts
    ]
    found = iter(locations.stamps([file for each in sidecars for file in each]))
    return [[next(found) for _ in each] for each in sidecars]


def digest(images: Sequence[str]) -> str:
    """A hash of every byte of these images. It stays the same when they are copied or renamed."""
    return token([[content_hash(file) for file in _parts(image)] for image in images])


def content_hash(file: str) -> str:
    with locations.path_of(file).open("rb") as opened:
        return hashlib.file_digest(opened, xxhash.xxh3_128).hexdigest()


def _parts(image: str) -> list[str]:
    file = file_of(image)
    return [file, *members(file)]
