"""A source is a folder or a manifest."""

from collections.abc import Collection
from pathlib import Path

from wavcore.errors import SourceMissing, WavdexError
from wavcore.locations import absolute, as_text, is_remote, path_of
from wavcore.sources.folders import SUFFIXES, scan_folder
from wavcore.sources.manifests import read_manifest
from wavcore.sources.scenes import Scene


def locate(source: str | Path) -> Path:
    """One spelling for each source. A link to a manifest stays a link, since paths are relative to it."""
    path = path_of(source)
    return absolute(path) if is_remote(path) or path.is_dir() else path.parent.resolve() / path.name


def list_scenes(
    source: str | Path, single: bool = False, known: Collection[str] | None = None
) -> list[Scene]:
    """The scenes of a source, with absolute paths. `single` turns off pairing in a folder.

    `known` is as for `read_manifest`.
    """
    path = locate(source)
    if not path.exists():
        raise SourceMissing(f"There is no folder or CSV file at {source}.")
    if path.is_dir():
        scenes = scan_folder(path, single)
    elif path.suffix.lower() in SUFFIXES:
        raise WavdexError(f"{source} is an image. Give the folder that holds it, or a CSV that lists it.")
    elif single:
        raise WavdexError("--single is for folders. In a CSV, leave `right` empty for a single image.")
    else:
        scenes = read_manifest(path, known)
    for scene in scenes:
        scene.source, scene.id, scene.folder = str(path), as_text(scene.id), as_text(scene.folder)
    return scenes
