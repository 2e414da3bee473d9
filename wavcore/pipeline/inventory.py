"""What a source lists now, set against what the store knows: which scenes are new, changed or gone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from wavcore.errors import WavdexError
from wavcore.locations import path_of
from wavcore.rasters.mosaics import stamps
from wavcore.rasters.scenes import SURVEYED, Scene


@dataclass
class Inventory:
    scenes: list[Scene] = field(default_factory=list)
    """The whole archive, other sources included, in order of id."""
    set_aside: list[str] = field(default_factory=list)
    """Ids of scenes that failed before and have not changed."""
    unreachable: list[str] = field(default_factory=list)
    """Ids of scenes that are still listed but whose files are missing. They stay in the index."""
    removed: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """The first of each listed scene that is there."""


def take_inventory(listed: list[Scene], known: list[Scene], retry_failed: bool) -> Inventory:
    """Only the source that listed a scene can replace or remove it, so several can share a store."""
    by_paths = {tuple(scene.files): scene for scene in known}
    by_id = {scene.id: scene for scene in known}
    inventory, earlier = Inventory(list(listed)), {}
    found = iter(stamps([file for scene in listed for file in scene.files]))
    for scene in listed:
        scene.tried = scene.stamps = [next(found) for _ in scene.files]
        inventory.files += scene.files[:1] if scene.tried[0] else []
        scene.key = scene.version_key()
        if before := by_paths.get(tuple(scene.files)) or _before_moving(scene, by_id.get(scene.id)):
            earlier[before.id] = before
            _carry_over(before, scene, retry_failed, inventory)

    own_sources = {listed[0].source, *_former_names(known, earlier.values())}
    ids = {scene.id for scene in listed}
    for scene in known:
        if scene.id in earlier:
            continue
        if scene.source in own_sources:
            if scene.id not in ids and not scene.failure:
                inventory.removed.append(scene.id)
        elif scene.id in ids:
            raise WavdexError(
                f"The store already has a different scene called {scene.id!r}, from {scene.source}. "
                "Give this one another id in a CSV, or index into a new store."
            )
        else:
            inventory.scenes.append(scene)
            if scene.failure:
                inventory.set_aside.append(scene.id)
    inventory.scenes.sort(key=lambda scene: scene.id)
    return inventory


def _carry_over(before: Scene, scene: Scene, retry_failed: bool, inventory: Inventory) -> None:
    """Keep what is known of a scene, as far as its files are unchanged."""
    if before.reading != scene.reading:
        return
    if before.width and (scene.tried == before.stamps or None in scene.tried):
        scene.stamps, scene.key = before.stamps, before.key
        vars(scene).update({name: getattr(before, name) for name in SURVEYED})
        if None in scene.tried:
            inventory.unreachable.append(scene.id)
    if before.failure and before.tried == scene.tried and not retry_failed:
        scene.failure = before.failure
        inventory.set_aside.append(scene.id)


def _before_moving(scene: Scene, namesake: Scene | None) -> Scene | None:
    """The namesake, if its files have left their place and these have their names, sizes and times."""
    if not namesake or namesake.stamps != scene.stamps or None not in stamps(namesake.files):
        return None
    names = [[Path(path).name for path in each.files] for each in (namesake, scene)]
    return namesake if names[0] == names[1] else None


def _former_names(known: list[Scene], found_again: Iterable[Scene]) -> list[str]:
    """Sources that were renamed to this one: they are gone, and it lists at least half of their scenes."""
    sizes, found = (Counter(scene.source for scene in scenes) for scenes in (known, found_again))
    return [source for source in found if 2 * found[source] >= sizes[source] and not path_of(source).exists()]
