"""What a source lists now, set against what the store knows: which scenes are new, changed or gone."""

from dataclasses import dataclass, field
from pathlib import Path

from wavcore.errors import WavdexError
from wavcore.rasters.scenes import Scene


@dataclass
class Inventory:
    scenes: list[Scene] = field(default_factory=list)
    """The whole archive, other sources included, in order of id."""
    set_aside: list[str] = field(default_factory=list)
    """Ids of scenes that failed before and have not changed."""
    unreachable: list[str] = field(default_factory=list)
    """Ids of scenes that are still listed but whose files are missing. They stay in the index."""
    removed: list[str] = field(default_factory=list)


def take_inventory(listed: list[Scene], known: list[Scene], retry_failed: bool) -> Inventory:
    """Only the source that listed a scene can remove it, so several sources can share a store."""
    inventory = Inventory(list(listed))
    by_paths = {tuple(scene.paths): scene for scene in known}
    by_id = {scene.id: scene for scene in known}
    for scene in listed:
        scene.tried = scene.stamps = scene.current_stamps()
        scene.key = scene.version_key()
        namesake = by_id.get(scene.id)
        if namesake and _is_another_scene(namesake, scene):
            raise WavdexError(
                f"The store already has a different scene called {scene.id!r}, from {namesake.source}. "
                "Give this one another id in a CSV, or index into a new store."
            )
        before = by_paths.get(tuple(scene.paths)) or (
            namesake if namesake and _moved(namesake, scene) else None
        )
        if not before or before.white_level != scene.white_level:
            continue
        if before.width and (scene.tried == before.stamps or None in scene.tried):
            scene.stamps, scene.key = before.stamps, before.key
            scene.width, scene.height, scene.dtypes = before.width, before.height, before.dtypes
            if None in scene.tried:
                inventory.unreachable.append(scene.id)
        if before.failure and before.tried == scene.tried and not retry_failed:
            scene.failure = before.failure
            inventory.set_aside.append(scene.id)

    ids, paths = {scene.id for scene in listed}, {tuple(scene.paths) for scene in listed}
    for scene in known:
        if scene.id in ids or tuple(scene.paths) in paths:
            continue
        if scene.source != listed[0].source:
            inventory.scenes.append(scene)
            if scene.failure:
                inventory.set_aside.append(scene.id)
        elif not scene.failure:
            inventory.removed.append(scene.id)
    inventory.scenes.sort(key=lambda scene: scene.id)
    return inventory


def _is_gone(scene: Scene) -> bool:
    return None in scene.current_stamps()


def _is_another_scene(known: Scene, listed: Scene) -> bool:
    return known.source != listed.source and known.paths != listed.paths and not _is_gone(known)


def _moved(known: Scene, listed: Scene) -> bool:
    names = [[Path(path).name for path in scene.paths] for scene in (known, listed)]
    return names[0] == names[1] and known.stamps == listed.stamps and _is_gone(known)
