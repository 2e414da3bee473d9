"""The scenes in a manifest, as people and spreadsheets save one."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from wavcore.errors import SourceMissing, WavdexError
from wavcore.locations import joined, stamps
from wavcore.rasters.variables import Variable, file_of
from wavcore.sources.columns import COLUMNS, check_header, column_names
from wavcore.sources.naming import Name, class_folders, pair_name, readings, scene_id
from wavcore.sources.scenes import Scene
from wavcore.sources.sheets import read_rows

_MOST_MISSING = 1000
_SIGNS = {"left-right": 1, "right-left": -1}


def read_manifest(path: Path, known: Collection[str] | None = None) -> list[Scene]:
    """A row with no `right` is a single image. Paths are relative to the manifest.

    Given the files `known` to a store, it is refused if the others are plainly not there.
    """
    rows = list(_rows(path))
    if not rows:
        raise WavdexError(f"{path} lists no scenes.")
    folder = path.parent
    paths = [[_file(folder, row[side]) for side in ("right", "left") if row.get(side)] for _, row in rows]
    if known is not None:
        _require_files(path, [each[0] for each in paths], known)
    views = [_views(row, f"{path}, line {line}") for line, row in rows]
    names = [_name(each, folder.name) for each in views]
    groups = class_folders(names, folder.name)
    scenes = [
        Scene(
            id=row.get("id") or scene_id(name),
            paths=files,
            folder=group,
            label=row.get("label", ""),
            white_level=_number(row, "white_level", f"{path}, line {line}"),
            pixel_size=_number(row, "pixel_size", f"{path}, line {line}"),
            masks=_masks(row, folder, f"{path}, line {line}"),
            properties={name: cell for name, cell in row.items() if name and cell and name not in COLUMNS},
            from_manifest=True,
            **_own_disparity(row, folder, f"{path}, line {line}"),
        )
        for (line, row), files, name, group in zip(rows, paths, names, groups, strict=True)
    ]

    uses = Counter(scene.id for scene in scenes)
    lines: dict[str, int] = {}
    for scene, (line, row) in zip(scenes, rows, strict=True):
        if uses[scene.id] > 1 and not row.get("id"):
            scene.id = "+".join(filter(None, [row["left"], row.get("right")]))
        if lines.setdefault(scene.id, line) != line:
            raise WavdexError(f"{path}: lines {lines[scene.id]} and {line} are both scene {scene.id!r}.")
    return scenes


def _require_files(manifest: Path, files: list[str], known: Collection[str]) -> None:
    missing = [
        file for file, stamp in zip(files, stamps(list(map(file_of, files))), strict=True) if not stamp
    ]
    new = [file for file in missing if file not in known]
    if new and (len(missing) == len(files) or len(new) > max(_MOST_MISSING, len(files) / 2)):
        raise SourceMissing(
            f"{len(missing):,} of the {len(files):,} scenes of {manifest} have no file, such as {new[0]}. "
            "Is a disk not mounted, or the start of the paths wrong? Nothing was changed."
        )


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    (line, titles), *below = read_rows(path)
    try:
        check_header(titles)
    except WavdexError as error:
        raise WavdexError(f"{path}, line {line}: {error}") from None
    header = column_names(titles)
    left = header.index("left")
    for line, cells in below:
        repeats_header = "left" in "".join(cells[left : left + 1]).lower() and "." not in cells[left]
        if not any(cells) or (repeats_header and column_names(cells) == header):
            continue
        if any(cells[len(header) :]):
            raise WavdexError(f"{path}, line {line}: there are more cells than columns. Is a quote missing?")
        row = dict(zip(header, cells, strict=False))
        if not row.get("left"):
            raise WavdexError(f"{path}, line {line}: `left` is empty. A single image goes in that column.")
        yield line, row


def _views(row: dict[str, str], where: str) -> list[PurePosixPath]:
    views = [_as_path(row[side]) for side in ("right", "left") if row.get(side)]
    if not all(view.name for view in views):
        raise WavdexError(f"{where}: a path there names no file.")
    return views


def _as_path(cell: str) -> PurePosixPath:
    """To name a scene by. A variable counts as a file in a folder named after its own file."""
    if variable := Variable.parse(cell):
        file = _as_path(variable.file)
        return file.parent / file.stem / f"{variable.name.strip('/')}{file.suffix}"
    return PurePosixPath(cell.replace("\\", "/"))


def _name(views: list[PurePosixPath], archive: str) -> Name:
    """What a folder scan would call the scene, or else the name of its left view."""
    *right, left = views
    shared = {reading.key for view in right for reading in readings(view)}
    reading = next((each for each in readings(left) if each.key in shared), None) if shared else None
    return pair_name(reading.scene, archive) if reading else (*left.parent.parts, left.stem)


def _file(folder: Path, cell: str) -> str:
    if variable := Variable.parse(cell):
        return variable.inside(_file(folder, variable.file))
    return joined(folder, cell.replace("\\", "/"))


def _masks(row: dict[str, str], folder: Path, where: str) -> list[str]:
    """`mask` lies on the view that tiles lie on."""
    if row.get("left_mask") and not row.get("right"):
        raise WavdexError(f"{where}: the mask of a single image goes in the `mask` column.")
    cells = [row.get("mask", ""), row.get("left_mask", "")]
    return [cell and _file(folder, cell) for cell in cells] if any(cells) else []


def _own_disparity(row: dict[str, str], folder: Path, where: str) -> dict[str, Any]:
    """Conventions differ, and a wrong guess would pass unseen, so the view and the sign must be stated."""
    if not row.get("disparity"):
        return {}
    view = row.get("disparity_view", "").lower()
    sign = re.sub(r"x_?|\s", "", row.get("disparity_sign", "").lower()).replace("\N{EN DASH}", "-")
    if not row.get("right"):
        raise WavdexError(f"{where}: there is a `disparity` but no `right` view.")
    if view not in ("left", "right"):
        raise WavdexError(
            f"{where}: say in `disparity_view` whether the disparity lies on the left or the right view."
        )
    if sign not in _SIGNS:
        raise WavdexError(
            f"{where}: say in `disparity_sign` whether the disparity is left-right or right-left."
        )
    return {
        "disparity": _file(folder, row["disparity"]),
        "disparity_on_left": view == "left",
        "disparity_scale": _SIGNS[sign] / (_number(row, "disparity_scale", where) or 1),
    }


def _number(row: dict[str, str], column: str, where: str) -> float | None:
    if not (cell := row.get(column)):
        return None
    if column == "pixel_size":
        cell = cell.removesuffix("m").strip()
    # Pixels of a kilometre are written 1000, and those of 1.125 m are not rare.
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}" if column == "pixel_size" else r"[1-9]\d{0,2}[.,]\d{3}", cell):
        raise WavdexError(f"{where}: {column} {cell!r} may hold a thousands mark. Write it without one.")
    with suppress(ValueError):
        if 0 < (number := float(cell.replace(",", "."))) < math.inf:
            return number
    raise WavdexError(f"{where}: {column} {cell!r} is not a positive number.")
