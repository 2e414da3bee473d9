"""What a source lists now, set against what the store holds.

A stored scene leaves only if the user prunes it, or once its replacement has been described in full.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from wavcore.errors import WavdexError
from wavcore.locations import path_of
from wavcore.rasters.mosaics import is_mosaic
from wavcore.rasters.variables import file_of
from wavcore.sources.scenes import DESCRIPTION, NO_PARTNER, READING, SURVEYED, Scene
from wavcore.sources.versions import sidecar_stamps, stamps


class Inventory:
    """Made from the listed scenes, then `settle`d with their surveys, and `conclude`d after the work."""

    def __init__(
        self,
        source: str,
        listed: list[Scene],
        known: list[Scene],
        is_whole: Callable[[Scene], bool],
        retry_failed: bool,
    ) -> None:
        """`is_whole` says whether the store has all the tiles of a scene."""
        self._source, self._is_whole, self._retry_failed = source, is_whole, retry_failed
        self._others = {scene.id: scene for scene in known}
        """The stored scenes that are not listed."""
        self._scenes: dict[str, Scene] = {}
        self.replaced: dict[str, Scene] = {}
        """By the id of a scene that may have changed, its stored version."""
        self._namesakes: set[str] = set()
        """The ids that another source has too, perhaps for a copy of the same scene."""
        self._sizes = Counter(scene.source for scene in known if self._is_held(scene))
        self.set_aside: set[str] = set()
        """Ids of scenes that failed before and have not changed."""
        self.unreachable: list[str] = []
        """Ids of scenes that are still listed but whose files are missing. They stay in the index."""
        self.unlisted: list[str] = []
        self.removed: list[str] = []
        """Ids of stored scenes that the source no longer lists: those kept, and those pruned."""
        self.files: list[str] = []
        """The first of each listed scene that is there."""

        listed = _with_their_columns(listed, known)
        self._moved_from = Counter[str]()
        matches = self._match(listed)
        _stamp([scene for scene, _ in matches])
        for scene, stored in matches:
            self.files += [file_of(scene.files[0])] if scene.stamps[0] else []
            self._scenes[scene.id] = self._carry_over(scene, stored)

    @property
    def scenes(self) -> list[Scene]:
        """The whole archive, other sources included, in order of id."""
        return sorted((self._others | self._scenes).values(), key=lambda scene: scene.id)

    @property
    def unsurveyed(self) -> list[Scene]:
        return [scene for scene in self._scenes.values() if not scene.width and not scene.failure]

    def _is_held(self, scene: Scene) -> bool:
        """Whether a known scene is more than the record of a failure."""
        return not scene.failure or self._is_whole(scene)

    def _match(self, listed: list[Scene]) -> list[tuple[Scene, Scene | None]]:
        """Each with the stored scene of its id, or else of its files."""
        matches = {}
        for scene in listed:
            stored = self._others.pop(scene.id, None)
            if stored and stored.source != self._source and stored.paths != scene.paths:
                self._namesakes |= {scene.id} if self._is_held(stored) else set()
            matches[scene.id] = _inheriting(scene, stored) if stored else scene, stored
        by_files = {tuple(scene.files): scene for scene in self._others.values()}
        for scene in listed:
            if not matches[scene.id][1] and (stored := by_files.pop(tuple(scene.files), None)):
                matches[scene.id] = scene, self._others.pop(stored.id)
        for scene, stored in matches.values():
            if stored and stored.paths == scene.paths and stored.source != scene.source:
                self._moved_from[stored.source] += 1
        return list(matches.values())

    def _carry_over(self, scene: Scene, stored: Scene | None) -> Scene:
        """The record to go on with: the listed scene if it has to be looked at, and else the stored one."""
        missing = [file for file, stamp in zip(scene.files, scene.stamps, strict=True) if not stamp]
        if stored:
            kept = stored.taking(scene, *DESCRIPTION, "folder", "source")
            if stored.failure and stored.tried == scene.attempt and not self._retry_failed:
                self.set_aside.add(scene.id)
                return kept
            if stored.version and stored.attempt == scene.attempt:
                return scene.taking(stored, *SURVEYED)
            if stored.width and missing and scene.id not in self._namesakes:
                self.unreachable.append(scene.id)
                return replace(kept, failure="", outdated=False, tried="")
            if stored.width:
                self.replaced[scene.id] = stored
        if missing:
            scene.failure, scene.tried = _absence(scene, missing[0]), scene.attempt
        return scene

    def settle(self, surveyed: Iterable[Scene], replaced: dict[str, Scene], prune: bool) -> None:
        """Take in the surveys, which show what was only moved or copied, and so what is no longer listed."""
        self.replaced |= replaced
        self._scenes |= (fresh := {scene.id: scene for scene in surveyed})
        renamed = self._renamed_copies(fresh)
        namesakes = {name: self.replaced[name] for name in sorted(self._namesakes)}
        strangers = {n: s for n, s in namesakes.items() if not _may_be_copy(self._scenes[n], s)}
        originals = [*renamed.values(), *(s for name, s in namesakes.items() if name not in strangers)]
        shares, gone = self._shares_found(originals)
        for stored in strangers.values():
            if shares.get(stored.source, 0) < 0.5:
                raise WavdexError(
                    f"The store already has a different scene called {stored.id!r}, from {stored.source}. "
                    "Give this one another id in a CSV, or index into a new store."
                )
        # Half is too little while the other source is there, since two may just share some scenes.
        moved_here = {s for s, share in shares.items() if share > 0.5 or (share == 0.5 and s in gone)}
        for name, original in renamed.items():
            if original.source in moved_here:
                scene = _inheriting(self._scenes.pop(name), self._others.pop(original.id))
                self._scenes[scene.id] = scene
        self._find_unlisted({self._source, *moved_here}, prune)

    def _renamed_copies(self, surveyed: dict[str, Scene]) -> dict[str, Scene]:
        """By the id of a new scene, another source's that has the same files. They share their blocks."""
        stored = {_copy_mark(s): s for s in self._others.values() if s.version and s.source != self._source}
        found = {}
        for name, scene in surveyed.items():
            if name not in self.replaced and (original := stored.pop(_copy_mark(scene), None)):
                found[name], scene.key = original, original.key
        return found

    def _shares_found(self, originals: list[Scene]) -> tuple[dict[str, float], set[str]]:
        """For other sources, the share of their scenes that have come here; and which sources are gone.

        Scenes whose very files are listed here count only if their own source is gone.
        """
        found = Counter(scene.source for scene in originals)
        gone = {source for source in (*found, *self._moved_from) if not path_of(source).exists()}
        found.update({source: self._moved_from[source] for source in gone})
        return {source: count / max(self._sizes[source], 1) for source, count in found.items()}, gone

    def _find_unlisted(self, own_sources: set[str], prune: bool) -> None:
        for name, scene in sorted(self._others.items()):
            if scene.source in own_sources or self._has_left_folder(scene):
                (self.removed if prune else self.unlisted).extend([name] * self._is_held(scene))
                self._others[name] = replace(scene, source=self._source)
                if prune or not self._is_held(scene):
                    del self._others[name]
        self.set_aside |= {name for name, scene in self._others.items() if scene.failure}

    def _has_left_folder(self, scene: Scene) -> bool:
        """Of a scene that a manifest listed last, though it lay in this folder."""
        inside = all(path.startswith(f"{self._source}/") for path in scene.paths)
        return inside and None in stamps(scene.paths)

    def conclude(self) -> None:
        """Where a replacement is not whole in the store, the stored version stands."""
        for name, stored in self.replaced.items():
            scene = self._scenes[name]
            if scene.failure and not self._is_whole(scene) and self._is_whole(stored):
                kept = stored.taking(scene, *DESCRIPTION, "folder", "source", "failure", "tried")
                self._scenes[name] = replace(kept, outdated=True)


def _with_their_columns(listed: list[Scene], known: list[Scene]) -> list[Scene]:
    """In a folder, the files that a manifest described stay the scenes that it made of them."""
    if not listed or listed[0].from_manifest:
        return listed
    in_folder = {path for scene in listed for path in scene.paths}
    described = [s for s in known if s.from_manifest and s.width and in_folder.issuperset(s.paths)]
    claimed, ids = {file for s in described for file in s.files} | {NO_PARTNER}, {s.id for s in described}
    rest = [scene for scene in listed if not claimed.issuperset(scene.paths)]
    for scene in (scene for scene in rest if scene.id in ids):
        scene.id = scene.paths[0].removeprefix(f"{scene.source}/")
    return [*(scene.as_listed() for scene in described), *rest]


def _inheriting(scene: Scene, stored: Scene) -> Scene:
    """A scene of a folder keeps what a manifest said of it, even if that folder has moved."""
    if scene.from_manifest or not stored.from_manifest or scene.is_pair != stored.is_pair:
        return scene
    return scene.taking(stored, *DESCRIPTION, *READING)


def _stamp(scenes: list[Scene]) -> None:
    found = iter(stamps([file for scene in scenes for file in scene.files]))
    for scene in scenes:
        scene.stamps = [next(found) for _ in scene.files]
    present = [scene for scene in scenes if None not in scene.stamps]
    beside = iter(sidecar_stamps([file for scene in present for file in scene.files]))
    for scene in present:
        scene.sidecars = [stamp for _ in scene.files for stamp in next(beside)]


def _absence(scene: Scene, missing: str) -> str:
    if missing == NO_PARTNER:
        return f"{scene.paths[0]!r} is named as one view of a pair, but the other is not there."
    return (
        f"There is no file at {missing}" + ", or one that it draws on is missing" * is_mosaic(missing) + "."
    )


def _copy_mark(scene: Scene) -> tuple[str, ...]:
    return scene.version, *_names(scene)


def _names(scene: Scene) -> Iterator[str]:
    return (Path(path).name for path in scene.paths)


def _may_be_copy(scene: Scene, stored: Scene) -> bool:
    """By their bytes. Where format 1 left those unknown, names and sizes have to do."""
    if stored.digest:
        return scene.digest == stored.digest
    sizes = [[stamp and stamp[0] for stamp in each.stamps] for each in (scene, stored)]
    return sizes[0] == sizes[1] and [*_names(scene)] == [*_names(stored)]
