"""What a file's path says about it: which view it may be, and of which scene."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

_SEPARATORS = "_-. "
# A whole word, or one hump of a camelCase name: `bright` and `cleft` name no view.
_WORD = re.compile(
    r"(?<![A-Za-z])(?i:left|right)(?![A-Za-z])|(?<![A-Za-z])(?:left|right)(?=[A-Z])|(?:Left|Right)(?![a-z])"
)
_INITIAL = re.compile(r"(?<![^_\-. ])[LR]$", re.IGNORECASE)
_NUMBERED = re.compile(r"(?<![a-z])(im|view|img)_?(\d+)$", re.IGNORECASE)
_FILLERS = ("", "image", "img", "rgb", "pan")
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
    scene: tuple[str, ...]
    """The folders and the stem that remain without the marker."""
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
    if initial := _INITIAL.search(stem):
        yield Reading("left" if initial[0] in "lL" else "right", (*folders, _cut(initial)), "initial")


def pair_name(scene: tuple[str, ...], archive: str) -> tuple[str, ...]:
    """The path that names a pair. A stem that only repeats its folder adds nothing."""
    *folders, stem = scene
    folders = [folder for folder in folders if folder]
    if folders and stem.casefold().removeprefix(folders[-1].casefold()).strip(_SEPARATORS) in _FILLERS:
        return tuple(folders)
    return (*folders, stem or archive or "pair")


def class_folder(name: tuple[str, ...]) -> str:
    """The folder that holds a scene of this name, which is its class under `--labels folder`."""
    return "/".join(name[:-1] or name)


def _cut(marker: re.Match[str]) -> str:
    before, after = marker.string[: marker.start()], marker.string[marker.end() :]
    joined = before + after.lstrip(_SEPARATORS) if before[-1:] in _SEPARATORS else before + after
    return joined.strip(_SEPARATORS)
