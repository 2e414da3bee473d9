"""Telling by content which tiles and scenes repeat others, be they saved in another format."""

from collections.abc import Collection, Iterable

import numpy as np
import xxhash

from wavcore.kernels import Array
from wavcore.store.tables import Entry, SceneTable

_ROUNDING = 1e-3  # grey levels; a subband of a blank tile has no more


def tile_marks(signatures: Array) -> Array:
    """A uint64 hash of each tile's GG signature, or 0 if it is blank, as different places may be alike."""
    marks = np.array([xxhash.xxh3_64_intdigest(each.tobytes()) for each in signatures], np.uint64)
    return marks * (signatures[..., 0] > _ROUNDING).any(axis=1)


def fingerprint(sums: Iterable[int]) -> str | None:
    """Of a scene, from sums of its tiles' marks, which can be taken in any parts. None if all are blank."""
    return f"{total:016x}" if (total := sum(sums) % 2**64) else None


def with_copies(table: SceneTable, scenes: Collection[int]) -> set[int]:
    """These rows, and those of all the scenes that have the right view of one of them."""
    own, prints = [*map(table.entry, scenes)], table.column("fingerprint")
    known, keys = {entry.fingerprint for entry in own}, {entry.scene.key for entry in own}

    def is_copy(row: int) -> bool:
        if prints[row] and None not in known:
            return prints[row] in known
        return table.entry(row).scene.key in keys

    same_size = np.isin(table.counts, [entry.tiles for entry in own])
    return {*scenes, *filter(is_copy, np.flatnonzero(same_size).tolist())}


def _originals(entries: Iterable[Entry]) -> dict[str, Entry]:
    """By the id of each scene whose right view repeats another's, the one that was indexed first."""
    firsts: dict[str, Entry] = {}
    found = {}
    for entry in sorted((each for each in entries if each.tiles), key=lambda each: each.first_tile):
        # The key serves for a scene that was stored without a fingerprint.
        marks = [*filter(None, (entry.scene.key, entry.fingerprint))]
        first = next((firsts[mark] for mark in marks if mark in firsts), entry)
        firsts |= dict.fromkeys(marks, first)
        if first is not entry:
            found[entry.scene.id] = first
    return found


def copy_notes(entries: list[Entry]) -> dict[str, str]:
    """By the id of each copy."""
    found, notes = _originals(entries), {}
    for scene in (entry.scene for entry in entries if entry.scene.id in found):
        first = found[scene.id].scene
        is_whole = scene.key == first.key or not (scene.is_pair or first.is_pair)
        notes[scene.id] = (
            f"It is a copy of {first.id!r}."
            if is_whole
            else f"It is a copy of {first.id!r}, at least in the right view."
        )
    return notes
