"""The scenes in a folder, with pairs found by their names. Where names leave doubt, nothing is guessed."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple, NoReturn

from wavcore.errors import SourceMissing, WavdexError
from wavcore.locations import is_remote, listing
from wavcore.rasters.mosaics import is_mosaic, members
from wavcore.sources.naming import Reading, class_folders, pair_name, readings, scene_id
from wavcore.sources.scenes import NO_PARTNER, Scene

SUFFIXES = {
    *(".tif", ".tiff", ".jp2", ".j2k", ".ntf", ".nitf", ".img", ".vrt"),
    *(".png", ".jpg", ".jpeg", ".mpo", ".pgm", ".ppm", ".bmp", ".gif", ".webp"),
}
_EXPLICIT = ("word", "initial")


class _Pair(NamedTuple):
    reading: Reading
    right: PurePosixPath
    left: PurePosixPath


def scan_folder(root: Path, single: bool = False) -> list[Scene]:
    """Pairs and single images below `root`; with `single`, every image on its own."""
    folder = str(root).rstrip("/")
    files = sorted(_remote_images(root) if is_remote(root) else _images(root), key=lambda path: path.parts)
    if parts := {each for path in files if is_mosaic(path.name) for each in members(f"{folder}/{path}")}:
        files = [path for path in files if f"{folder}/{path}" not in parts]
    if not files:
        raise SourceMissing(f"There are no images in {root}. Wavdex looks for {' '.join(sorted(SUFFIXES))}.")
    pairs = [] if single else list(_pairs(files))
    paired = {path for pair in pairs for path in (pair.right, pair.left)}
    rest = [path for path in files if path not in paired]
    lone = set() if single else _lone_views(rest, pairs)

    names = [pair_name(pair.reading.scene, root.name) for pair in pairs]
    names += [(*path.parent.parts, path.stem) for path in rest]
    views = [[f"{folder}/{pair.right}", f"{folder}/{pair.left}"] for pair in pairs]
    views += [[f"{folder}/{path}", NO_PARTNER] if path in lone else [f"{folder}/{path}"] for path in rest]
    scenes = list(map(Scene, map(scene_id, names), views, class_folders(names, root.name), strict=True))
    uses = Counter(scene.id for scene in scenes)
    for scene in scenes:
        if uses[scene.id] > 1:
            scene.id = scene.paths[0][len(folder) + 1 :]
    return scenes


def _remote_images(root: Path) -> Iterator[PurePosixPath]:
    paths = [PurePosixPath(name) for name in listing(root)]
    stores = {path.parent for path in paths if path.name == "zarr.json"}
    for path in paths:
        hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
        if path.suffix.lower() in SUFFIXES and not hidden and stores.isdisjoint(path.parents):
            yield path


def _images(root: Path) -> Iterator[PurePosixPath]:
    def unreadable(error: OSError) -> NoReturn:
        raise error  # skipping a folder would make its scenes look removed

    seen = set()
    for folder, children, names in os.walk(root, onerror=unreadable, followlinks=True):
        here = Path(folder)
        real = here.resolve()
        if "zarr.json" in names or real in seen:
            children.clear()
            continue
        seen.add(real)
        children[:] = sorted(child for child in children if not child.startswith((".", "__MACOSX")))
        relative = PurePosixPath(here.relative_to(root).as_posix())
        for name in names:
            if not name.startswith(".") and PurePosixPath(name).suffix.lower() in SUFFIXES:
                yield relative / name
            elif "." not in name and not (here / name).exists():
                raise SourceMissing(
                    f"{here / name} links to a folder that is not there. Restore or remove it."
                )


def _pairs(files: list[PurePosixPath]) -> Iterator[_Pair]:
    groups: dict[tuple[str, ...], list[tuple[PurePosixPath, Reading]]] = defaultdict(list)
    for path in files:
        for reading in readings(path):
            groups[reading.key].append((path, reading))
    complete = [group for group in groups.values() if {"left", "right"} <= {r.side for _, r in group}]

    # In left/img_01 ... right/img_40, the words say which view and the numbers only count scenes.
    explicit = {path for group in complete for path, reading in group if reading.style in _EXPLICIT}
    partners: dict[PurePosixPath, list[PurePosixPath]] = {}
    for group in complete:
        paths = [path for path, _ in group]
        if group[0][1].style not in _EXPLICIT and explicit.issuperset(paths):
            continue
        if len(group) > 2:
            _refuse("More than two files could be views of one scene", paths)
        for path in paths:
            if partners.setdefault(path, paths) != paths:
                _refuse(
                    f"{path} could pair with more than one file", sorted({*partners[path], *paths} - {path})
                )
        (left, reading), (right, _) = sorted(group, key=lambda view: view[1].side)
        yield _Pair(reading, right, left)


def _lone_views(rest: list[PurePosixPath], pairs: list[_Pair]) -> set[PurePosixPath]:
    """The unpaired files that are named the way this archive names its views."""
    named = {path: [r for r in readings(path) if r.side != "other"] for path in rest}
    if not pairs:
        sides = {r.side: path for path, found in named.items() for r in found if r.style == "word"}
        if len(sides) == 2:
            _refuse("There are left and right views, but none with matching names", list(sides.values()))
        return set()
    styles = {pair.reading.style for pair in pairs}
    lone = {path for path, found in named.items() for r in found if r.style in styles}
    own_folders = {
        p.right.parent for p in pairs if not p.reading.scene[-1] and p.right.parent == p.left.parent
    }
    if strays := [path for path in rest if path.parent in own_folders and path not in lone]:
        _refuse("A pair's own folder holds other images, which may or may not be scenes", strays)
    return lone


def _refuse(doubt: str, paths: list[PurePosixPath]) -> NoReturn:
    listed = ", ".join(map(str, paths[:4])) + (f" and {len(paths) - 4} more" if len(paths) > 4 else "")
    raise WavdexError(
        f"Pairing is ambiguous. {doubt}: {listed}. List the pairs in a CSV with `left` and `right` "
        "columns, or give --single to index every image on its own."
    )
