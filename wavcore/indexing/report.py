"""What a run of indexing did."""

from collections.abc import Collection
from dataclasses import dataclass

from wavcore.indexing.holdings import scene_size
from wavcore.indexing.inventory import Inventory
from wavcore.indexing.publishing import Publication, white_levels
from wavcore.rasters.resolution import differs
from wavcore.store.copies import copy_notes
from wavcore.store.root import Store


@dataclass
class IndexReport:
    scenes: int
    pairs: int
    items: int
    """What the store now holds: scenes, the pairs among them, and tiles."""
    white_levels: dict[str, float]
    """The commonest for each data type but bytes, of those that follow from the data."""
    resolution: float | None
    resampled: list[str]
    off_scale: list[str]
    """The archive's resolution, the scenes brought to it, and those that could not be."""
    methods: list[str]
    indexed: int
    """Scenes that this run worked on."""
    failed: dict[str, str]
    notes: dict[str, list[str]]
    """Both by scene, for this run only."""
    set_aside: list[str]
    unreachable: list[str]
    outdated: list[str]
    """Scenes whose files have changed and failed. Their stored versions stay."""
    unlisted: list[str]
    removed: list[str]
    """Stored scenes that the source no longer lists: those kept, and those pruned."""
    blocking_upgrade: list[str]
    """Scenes for want of whose files the store keeps the signatures of format 1."""
    blocking_default: list[str]
    """Those for want of whose files it does not gain the default method."""
    seconds: dict[str, float]
    """Spent in each stage, summed over workers."""


def report_of(
    store: Store,
    inventory: Inventory,
    published: Publication,
    worked_on: Collection[str],
    blocking_upgrade: list[str],
    blocking_default: list[str],
    seconds: dict[str, float],
) -> IndexReport:
    """Once a run has committed. `worked_on` holds scene keys."""
    entries = published.entries
    scenes, settings = [entry.scene for entry in entries], store.settings
    held = [entry.scene for entry in entries if entry.tiles]
    done = [scene for scene in scenes if scene.key in worked_on and not scene.failure]
    unlike = {
        s.id: scene_size(s, settings) != (s.width, s.height)
        for s in done
        if differs(s.resolution, settings.resolution)
    }
    levels = white_levels([scene for scene in held if not (scene.white_level or settings.white_level)])
    notes = {scene.id: scene.notes for scene in done if scene.notes}
    for id, note in copy_notes(entries).items():
        if id in published.new:
            notes[id] = [*notes.get(id, ()), note]
    return IndexReport(
        scenes=len(held),
        pairs=sum(scene.is_pair for scene in held),
        items=sum(entry.tiles for entry in entries),
        white_levels={dtype: each[0] for dtype, each in levels.items() if dtype != "uint8"},
        resolution=settings.resolution,
        resampled=[scene for scene, resampled in unlike.items() if resampled],
        off_scale=[scene for scene, resampled in unlike.items() if not resampled],
        methods=store.record.methods,
        indexed=len(done),
        failed={s.id: s.failure for s in scenes if s.failure and s.id not in inventory.set_aside},
        notes=notes,
        set_aside=sorted(inventory.set_aside),
        unreachable=inventory.unreachable,
        outdated=[scene.id for scene in scenes if scene.outdated],
        unlisted=inventory.unlisted,
        removed=inventory.removed,
        blocking_upgrade=blocking_upgrade,
        blocking_default=[] if blocking_upgrade else blocking_default,
        seconds=seconds,
    )
