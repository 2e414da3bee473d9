"""Which tiles a search may return."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from wavcore.errors import WavdexError, look_up
from wavcore.kernels import Array
from wavcore.rasters.manifests import column_name
from wavcore.store.snapshots import Snapshot

_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d))?.*)?)?)?")
_PACKED_DATE = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)")


def within(snapshot: Snapshot, bbox: Sequence[float]) -> Array:
    """The tiles that reach into west, south, east, north. West is the greater across the antimeridian."""
    if len(bbox) != 4 or not (max(abs(bbox[0]), abs(bbox[2])) <= 180 and -90 <= bbox[1] <= bbox[3] <= 90):
        raise WavdexError("--bbox is WEST,SOUTH,EAST,NORTH in degrees of longitude and latitude.")
    placed = np.flatnonzero(~np.isnan(snapshot.places[:, 0, 0]))
    if not len(placed):
        raise WavdexError("No scene of this store has a longitude and latitude, so --bbox cannot apply.")
    west, south, east, north = bbox
    lons, lats = np.moveaxis(snapshot.places[placed], 2, 0)
    span = east - west + 360 * (east < west)
    centres = _wrapped(lons[:, 0] - west - span / 2)
    reach = np.abs(_wrapped(lons - lons[:, :1])).max(axis=1)
    inside = np.zeros(len(snapshot.tiles), bool)
    inside[placed] = (
        (np.abs(centres) <= span / 2 + reach) & (lats.max(axis=1) >= south) & (lats.min(axis=1) <= north)
    )
    return inside


def matching(snapshot: Snapshot, condition: str) -> Array:
    """The scenes for which `COLUMN=VALUE` or `COLUMN=LOW..HIGH` holds. An empty cell matches no range."""
    name, equals, wanted = (part.strip() for part in condition.partition("="))
    if not equals or name.endswith(("<", ">", "!")):
        raise WavdexError(f"--where takes COLUMN=VALUE or COLUMN=LOW..HIGH, not {condition!r}.")
    cells = look_up("column", column_name(name), snapshot.columns)
    low, dots, high = (part.strip() for part in wanted.partition(".."))
    holds = _between(name, low, high) if dots else lambda cell: cell.casefold() == wanted.casefold()
    verdicts = {cell: holds(cell) for cell in dict.fromkeys(cells)}
    return np.array([verdicts[cell] for cell in cells])


def _between(column: str, low: str, high: str) -> Callable[[str], bool]:
    """A date's bounds may be coarser than it: 2021..2021-06 ends with June."""

    of_dates = any(_DATE.fullmatch(bound) and re.search("[-/]", bound) for bound in (low, high))

    def key(text: str) -> tuple[float, ...]:
        if (_DATE.fullmatch(low) or _DATE.fullmatch(high)) and (packed := _PACKED_DATE.fullmatch(text)):
            return tuple(map(float, packed.groups()))
        with suppress(ValueError):
            if not of_dates:  # where 44259, a spreadsheet's day number, would pass for a year
                return (float(text.replace(",", ".")),)
        if not (date := _DATE.fullmatch(text)):
            raise WavdexError(f"A range of {column} needs numbers or dates such as 2021-03-04, not {text!r}.")
        return tuple(float(part) for part in date.groups() if part)

    least, most = (key(bound) if bound else () for bound in (low, high))
    return lambda cell: bool(cell) and least <= key(cell) and key(cell)[: len(most)] <= most


def _wrapped(degrees: Array) -> Array:
    return (degrees + 180) % 360 - 180


def apart(tiles: Array, count: int) -> list[int]:
    """The first few rows of a ranked tile table that overlap no earlier one kept by a quarter or more."""
    kept: list[int] = []
    by_scene: dict[int, list[list[int]]] = {}
    for place, (scene, x, y, width, height) in enumerate(tiles.tolist()):
        earlier = by_scene.setdefault(scene, [])
        if all(
            4 * max(width - abs(x - a), 0) * max(height - abs(y - b), 0) < width * height for a, b in earlier
        ):
            earlier.append([x, y])
            kept.append(place)
            if len(kept) == count:
                break
    return kept
