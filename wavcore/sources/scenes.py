"""A scene: one image or one stereo pair, and what indexing has learned about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from wavcore.locations import Stamp
from wavcore.sources.versions import stamps, token

NO_PARTNER = "<no partner>"
"""Stands for the other view of a file that is named as half of a pair."""
READING = ("white_level", "pixel_size", "disparity", "disparity_on_left", "disparity_scale", "masks")
"""The fields in which a manifest says how to read its files."""
DESCRIPTION = ("id", "label", "properties", "from_manifest")
"""And those that it gives besides."""
SURVEYED = (
    *("digest", "version", "key", "width", "height", "dtypes", "white_levels", "colour", "cameras"),
    *("resolution", "needs_heights", "guide", "notes"),
)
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
    from_manifest: bool = False

    source: str = ""
    """The folder or manifest that last listed it."""
    stamps: list[Stamp] = field(default_factory=list)
    sidecars: list[Stamp] = field(default_factory=list)
    """Its files, and those beside them, as they were when indexed."""
    digest: str = ""
    """A hash of its files' bytes, by which a copy is recognised."""
    version: str = ""
    """A hash of all that decides what is stored for it: those bytes, their tags and the reading."""
    key: str = ""
    """Names its blocks in the store. It is the version, unless they date from format 1."""
    width: int = 0
    height: int = 0
    dtypes: list[str] = field(default_factory=list)
    white_levels: list[float] = field(default_factory=list)
    """Both for each view."""
    colour: bool = False
    """Whether its right view has it."""
    cameras: bool = False
    """Whether it is a pair with RPCs in both views."""
    resolution: list[float] | None = None
    """Metres per pixel of the file, in x and in y."""
    needs_heights: bool = False
    """Whether it is a pair that only its RPCs can place on the ground."""
    guide: list[Any] = field(default_factory=list)
    """The fields of a `Guide`."""
    notes: list[str] = field(default_factory=list)
    failure: str = ""
    outdated: bool = False
    """Whether the failure is that of newer files, so that this version stands in for them."""
    tried: str = ""
    """The `attempt` that failed. The failure stands until the scene's differs."""

    @property
    def is_pair(self) -> bool:
        return len(self.paths) == 2

    @property
    def is_sound(self) -> bool:
        """Whether it has been surveyed, and nothing is known against this version of it."""
        return bool(self.width) and (self.outdated or not self.failure)

    @property
    def images(self) -> list[str]:
        return [*self.paths, self.disparity] if self.disparity else self.paths

    @property
    def files(self) -> list[str]:
        return [*self.images, *filter(None, self.masks)]

    @property
    def reading(self) -> list[object]:
        """What the manifest says about how to read its files, wherever those are."""
        given = [self.white_level, self.pixel_size, self.disparity_on_left, self.disparity_scale]
        return [*given, bool(self.disparity), *map(bool, self.masks)]

    @property
    def attempt(self) -> str:
        """Differs whenever its files, their stamps or their reading do."""
        return token(self.files, self.stamps, self.sidecars, self.reading)

    def is_unchanged(self, files: Sequence[str]) -> bool:
        """Whether these, the first of its files, are as they were when it was listed."""
        return stamps(files) == self.stamps[: len(files)]

    def taking(self, other: Scene, *fields: str) -> Self:
        """A copy with these fields from another scene."""
        return replace(self, **{name: getattr(other, name) for name in fields})

    def as_listed(self) -> Scene:
        """With only what its source said of it."""
        return Scene(self.id, self.paths).taking(self, *DESCRIPTION, *READING, "folder", "source")


LABELLINGS: dict[str, Callable[[Scene], str]] = {
    "manifest": lambda scene: scene.label or scene.id,
    "scene": lambda scene: scene.id,
    "folder": lambda scene: scene.folder or scene.id,
}


def span_of(ids: Sequence[str]) -> str:
    """A name for some work on these scenes."""
    return ids[0] if ids[0] == ids[-1] else f"{ids[0]} to {ids[-1]}"
