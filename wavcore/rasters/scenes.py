"""A scene: one image or one stereo pair, and what indexing has learned about it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from wavcore.locations import Stamp
from wavcore.rasters.mosaics import stamps

Stamps = list[Stamp]
NO_PARTNER = "<no partner>"
"""Stands for the other view of a file that is named as half of a pair."""
SURVEYED = ("width", "height", "dtypes", "colour", "resolution", "needs_heights", "guide", "notes")
"""The fields that hold as long as its files do."""


@dataclass
class Scene:
    id: str
    paths: list[str]
    """The right view and then the left, or a single image."""
    folder: str = ""
    """Its class under `--labels folder`."""
    label: str = ""
    """From the manifest, like all down to `properties`."""
    white_level: float | None = None
    pixel_size: float | None = None
    disparity: str = ""
    """The user's own disparity file."""
    disparity_on_left: bool = False
    disparity_scale: float = 1.0
    """What to multiply its values by to get x_left - x_right."""
    masks: list[str] = field(default_factory=list)
    """For each of `paths`, if any has one: a file that is not zero under cloud, or an empty name."""
    properties: dict[str, str] = field(default_factory=dict)
    """The columns that mean nothing to wavdex."""

    source: str = ""
    """The folder or manifest that lists it."""
    stamps: Stamps = field(default_factory=list)
    """Its files as they were when indexed."""
    key: str = ""
    """Names this version of its pixels in the store."""
    width: int = 0
    height: int = 0
    dtypes: list[str] = field(default_factory=list)
    colour: bool = False
    """Whether its right view has it."""
    resolution: list[float] | None = None
    """Metres per pixel of the file, in x and in y."""
    needs_heights: bool = False
    """Whether it is a pair that only its RPCs can place on the ground."""
    guide: list[Any] = field(default_factory=list)
    """The fields of a `Guide`."""
    notes: list[str] = field(default_factory=list)
    failure: str = ""
    tried: Stamps = field(default_factory=list)
    """Its files as the last run saw them. A failure stands until they differ."""

    @property
    def is_pair(self) -> bool:
        return len(self.paths) == 2

    @property
    def images(self) -> list[str]:
        return [*self.paths, self.disparity] if self.disparity else self.paths

    @property
    def files(self) -> list[str]:
        return [*self.images, *filter(None, self.masks)]

    @property
    def reading(self) -> list[object]:
        """What the manifest says about how to read its files."""
        return [
            self.white_level,
            self.pixel_size,
            self.disparity_on_left,
            self.disparity_scale,
            [*map(bool, self.masks)],
        ]

    def is_unchanged(self, files: Sequence[str]) -> bool:
        """Whether these, the first of its files, are as they were when it was listed."""
        return stamps(files) == self.stamps[: len(files)]

    def version_key(self) -> str:
        version = json.dumps([self.files, self.stamps, self.reading])
        return hashlib.sha256(version.encode()).hexdigest()[:20]

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))


def as_text(name: str) -> str:
    """A file name with any bytes that are not UTF-8 spelled out."""
    return name.encode(errors="backslashreplace").decode()
