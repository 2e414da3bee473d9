"""Keeping a store sound and small: finding damage, and reclaiming what no scene uses."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from wavcore.errors import DamageError, StoreError
from wavcore.locations import subfolders
from wavcore.methods import is_known
from wavcore.pipeline.planning import missing_work
from wavcore.pipeline.publishing import publish
from wavcore.rasters.scenes import Scene
from wavcore.store import arrays, batches
from wavcore.store.batches import BlockId, Catalogue, Rows, StoredBlock
from wavcore.store.integrity import check_content
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot

_MOST_WASTE = 0.1  # of a batch's tiles, before it is written again without them


def verify(store: Store) -> list[str]:
    """Read every chunk; returns what is wrong. Damaged batches are marked, for the next run to replace."""
    if not store.snapshot:
        raise StoreError(f"Nothing has been indexed into {store.path}.")
    return [str(error) for error in _damage(store)]


def _damage(store: Store) -> Iterator[DamageError]:
    catalogue = batches.read_catalogue(store.batches)
    complete = sorted({rows.batch for block in catalogue.values() for rows in block.products.values()})
    for group in (store.snapshots / str(store.snapshot), *complete):
        try:
            check_content(group)
        except DamageError as error:
            if group.parent == store.batches:
                with suppress(PermissionError):
                    batches.mark_damaged(group, error)
            yield error
    with suppress(DamageError):  # reported above
        snapshot = Snapshot(store)
        work = missing_work(snapshot.scenes, snapshot.methods, store, catalogue)
        lacking = {job.scene.id for _, job in work if not (job.scene.outdated and job.stored)}
        yield from (
            DamageError(store.batches, f"the batch of scene {scene!r} is missing")
            for scene in sorted(lacking)
        )


def remove_scenes(store: Store, ids: Collection[str]) -> None:
    """Take these out of a locked store, and reclaim their space. An unknown id removes nothing."""
    snapshot = Snapshot(store)
    gone = {snapshot.scene_row(each) for each in ids}
    scenes = [scene for row, scene in enumerate(snapshot.scenes) if row not in gone]
    require_known_methods(store)
    catalogue = batches.read_catalogue(store.batches, batches.find_damaged(store.batches))
    publish(store, scenes, snapshot.methods, catalogue, sound_snapshot(store))
    reclaim(store, catalogue, {scene.key for scene in scenes})


def require_known_methods(store: Store) -> None:
    if unknown := [name for name in store.methods if not is_known(name)]:
        raise StoreError(
            f"The store is indexed with {unknown[0]}, which this wavdex lacks. It can only be searched."
        )


def sound_snapshot(store: Store) -> Snapshot | None:
    """A damaged one counts as none, and so is published again."""
    with suppress(DamageError):
        if store.snapshot:
            check_content(store.snapshots / str(store.snapshot))
            return Snapshot(store)
    return None


def without_damage(catalogue: Catalogue, damaged: Collection[Path], scenes: Iterable[Scene]) -> Catalogue:
    """Less what is in damaged batches, for the scenes that can be read again."""
    sound = {
        block: {name: rows for name, rows in stored.products.items() if rows.batch not in damaged}
        for block, stored in catalogue.items()
        if damaged and any(rows.batch in damaged for rows in stored.products.values())
    }
    keys = {block.scene_key for block in sound}
    readable = {scene.key for scene in scenes if scene.key in keys and scene.is_unchanged(scene.files)}
    mended = (block for block in sound if block.scene_key in readable)
    return {**catalogue, **{block: StoredBlock(catalogue[block].corners, sound[block]) for block in mended}}


def reclaim(store: Store, catalogue: Catalogue, scene_keys: Collection[str]) -> None:
    """Delete the batches that serve none of these scenes, and shrink those that serve too few."""
    live: dict[Path, dict[BlockId, Rows]] = defaultdict(dict)
    for block, stored in catalogue.items():
        for rows in stored.products.values() if block.scene_key in scene_keys else ():
            live[rows.batch][block] = rows
    for batch in subfolders(store.batches):
        if batch not in live or _rewritten(batch, live[batch], catalogue):
            batches.remove_batch(batch)


def _rewritten(batch: Path, live: Mapping[BlockId, Rows], catalogue: Catalogue) -> bool:
    record = arrays.attributes(batch)
    used, held = (
        sum(rows.stop - rows.start for rows in live.values()),
        sum(len(b["tiles"]) for b in record["blocks"]),
    )
    if used >= (1 - _MOST_WASTE) * held:
        return False
    try:
        products = {name: batches.read_product(name, Rows(batch, 0, held)) for name in record["products"]}
    except DamageError:
        return False  # its scenes are out of reach, or it would have been replaced
    blocks = [
        (
            block,
            catalogue[block].corners,
            {name: each[rows.start : rows.stop] for name, each in products.items()},
        )
        for block, rows in live.items()
    ]
    batches.write_batch(batch.parent / uuid.uuid4().hex[:16], blocks, record["products"])
    return True
