"""What a run of indexing did."""

from collections.abc import Collection
from dataclasses import dataclass

from wavcore.pipeline.inventory import Inventory
from wavcore.pipeline.planning import scene_size
from wavcore.pipeline.publishing import white_levels
from wavcore.rasters.resolution import differs
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot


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
    seconds: dict[str, float]
    """Spent in each stage, summed over workers."""


def report_of(
    store: Store,
    inventory: Inventory,
    worked_on: Collection[str],
    blocking_upgrade: list[str],
    seconds: dict[str, float],
) -> IndexReport:
    """Once a run has published. `worked_on` holds scene keys."""
    tiles, scenes, settings = Snapshot(store).tiles, inventory.scenes, store.settings
    held = [scenes[row] for row in set(tiles[:, 0].tolist())]
    done = [scene for scene in scenes if scene.key in worked_on and not scene.failure]
    unlike = {
        s.id: scene_size(s, store) != (s.width, s.height)
        for s in done
        if differs(s.resolution, settings.resolution)
    }
    levels = white_levels([scene for scene in held if not (scene.white_level or settings.white_level)])
    return IndexReport(
        scenes=len(held),
        pairs=sum(scene.is_pair for scene in held),
        items=len(tiles),
        white_levels={dtype: each[0] for dtype, each in levels.items() if dtype != "uint8"},
        resolution=settings.resolution,
        resampled=[scene for scene, resampled in unlike.items() if resampled],
        off_scale=[scene for scene, resampled in unlike.items() if not resampled],
        methods=store.methods,
        indexed=len(done),
        failed={s.id: s.failure for s in scenes if s.failure and s.id not in inventory.set_aside},
        notes={scene.id: scene.notes for scene in done if scene.notes},
        set_aside=sorted(inventory.set_aside),
        unreachable=inventory.unreachable,
        outdated=[scene.id for scene in scenes if scene.outdated],
        unlisted=inventory.unlisted,
        removed=inventory.removed,
        blocking_upgrade=blocking_upgrade,
        seconds=seconds,
    )
