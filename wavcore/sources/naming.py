"""What a file's path says about it: which view it may be, and of which scene."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

Name = tuple[str, ...]
"""The folders of a scene, and then its stem."""

_SEPARATORS = "_-. "
# A whole word, or one hump of a camelCase name: `bright` and `cleft` name no view.
_WORD = re.compile(
    r"(?<![A-Za-z])(?i:left|right)(?![A-Za-z])|(?<![A-Za-z])(?:left|right)(?=[A-Z])|(?:Left|Right)(?![a-z])"
)
_INITIAL = re.compile(r"(?<![^_\-. ])[LlRr](?![^_\-. ])|(?<=[a-z])[LR]$")
_NUMBERED = re.compile(r"(?<![a-z])(im|view|img)_?(\d+)$", re.IGNORECASE)
_FILLERS = ("", "image", "im", "img", "rgb", "pan")
_NUMBERED_SIDES = {
    "im": {0: "left", 1: "right"},
    "view": {1: "left", 5: "right"},
    "img": {1: "left", 2: "right"},
}


@dataclass(frozen=True)
class Reading:
    """One way to take a path as a view. The two views of a pair have the same `key`."""

    side: str
    """`left`, `right`, or `other` for a further member of a numbered series."""
    scene: Name
    """What remains without the marker."""
    style: str

    @property
    def key(self) -> tuple[str, ...]:
        return (self.style, *(part.casefold() for part in self.scene))


def readings(path: PurePosixPath) -> Iterator[Reading]:
    """Every reading of a path relative to its archive, the most explicit first."""
    *folders, stem = parts = [*path.parent.parts, path.stem]
    words = [(index, word) for index, part in enumerate(parts) for word in _WORD.finditer(part)]
    for index, word in reversed(words):
        side = word[0].lower()
        scene = [*parts[:index], _cut(word), *parts[index + 1 :]]
        yield Reading(side, tuple(scene), "word")
        # `left/a_left.png` names its side twice.
        for other, again in words:
            if other < index and again[0].lower() == side:
                yield Reading(side, (*scene[:other], _cut(again), *scene[other + 1 :]), "word")
    if numbered := _NUMBERED.search(stem):
        series = numbered[1].lower()
        side = _NUMBERED_SIDES[series].get(int(numbered[2]), "other")
        yield Reading(side, (*folders, _cut(numbered)), series)
    for index, part in enumerate(parts):
        for initial in _INITIAL.finditer(part):
            scene = [*parts[:index], _cut(initial), *parts[index + 1 :]]
            yield Reading("left" if initial[0] in "lL" else "right", tuple(scene), "initial")


def pair_name(scene: Name, archive: str) -> Name:
    """The folders and stem that name a pair. The stem is empty if it would only repeat its folder."""
    *folders, stem = scene
    folders = [folder for folder in folders if folder]
    if folders and stem.casefold().removeprefix(folders[-1].casefold()).strip(_SEPARATORS) in _FILLERS:
        return (*folders, "")
    return (*folders, stem or archive or "pair")


def scene_id(name: Name) -> str:
    return PurePosixPath(*name).as_posix()


def class_folders(names: list[Name], archive: str) -> list[str]:
    """The folder that holds each scene, which is its class under `--labels folder`.

    A pair with a folder to itself, and named after it, belongs to the folder above if there is one.
    """
    sizes = Counter(name[:-1] for name in names)
    folders = [
        name[:-2] if len(name) > 2 and not name[-1] and sizes[name[:-1]] == 1 else name[:-1] for name in names
    ]
    return [scene_id(folder) if folder else archive for folder in folders]


def _cut(marker: re.Match[str]) -> str:
    before, after = marker.string[: marker.start()], marker.string[marker.end() :]
    joined = before + after.lstrip(_SEPARATORS) if before[-1:] in _SEPARATORS else before + after
    return joined.strip(_SEPARATORS)
