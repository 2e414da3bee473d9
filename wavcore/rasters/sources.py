"""A source is a folder or a CSV manifest."""

from pathlib import Path

from wavcore.errors import WavdexError
from wavcore.rasters.folders import SUFFIXES, scan_folder
from wavcore.rasters.manifests import read_manifest
from wavcore.rasters.scenes import Scene


def list_scenes(source: str | Path, single: bool = False) -> list[Scene]:
    """The scenes of a source, with absolute paths. `single` turns off pairing in a folder."""
    path = Path(source).expanduser().absolute()
    if not path.exists():
        raise WavdexError(f"There is no folder or CSV file at {source}.")
    if path.is_dir():
        path = path.resolve()
        scenes = scan_folder(path, single)
    elif path.suffix.lower() in SUFFIXES:
        raise WavdexError(f"{source} is an image. Give the folder that holds it, or a CSV that lists it.")
    elif single:
        raise WavdexError("--single is for folders. In a CSV, leave `right` empty for a single image.")
    else:
        path = path.parent.resolve() / path.name
        scenes = read_manifest(path)
    for scene in scenes:
        scene.source = str(path)
    return scenes
