"""Writing a batch again without the scenes that have left."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from wavcore.errors import DamageError
from wavcore.indexing.timing import timed
from wavcore.store import batches
from wavcore.store.batches import Block, BlockId, Rows
from wavcore.store.catalogue import Catalogue
from wavcore.store.tables import Entry

_MOST_WASTE = 0.1  # of a batch's tiles


@dataclass
class Shrinking:
    prefix: Path
    name: str
    """That of the batch."""
    scene_keys: set[str]
    """Those to keep."""


def plan_shrinkings(
    prefix: Path, suspects: Collection[str], entries: Iterable[Entry], catalogue: Catalogue
) -> list[Shrinking]:
    """Of the `suspects` among the batches."""
    users, found = defaultdict(set), []
    for entry in entries:
        for batch in (batch for batch in entry.batches if batch in suspects):
            users[batch].add(entry.scene.key)
    for batch, keys in users.items():
        blocks = catalogue.listing(batch).blocks
        tiles = {key: sum(len(block.tiles) for block, _ in own) for key, own in blocks.items()}
        if sum(tiles.get(key, 0) for key in keys) < (1 - _MOST_WASTE) * sum(tiles.values()):
            found.append(Shrinking(prefix, batch, keys))
    return found


@timed
def shrink(work: Shrinking) -> dict[str, str]:
    """By the batch's name, that of the one to use instead."""
    names, by_scene = Catalogue(work.prefix.parent, []).listing(work.name)
    kept = [each for key, own in by_scene.items() if key in work.scene_keys for each in own]
    try:
        span = Rows(work.prefix.parent / work.name, 0, max(rows.stop for _, rows in kept))
        products = {name: batches.read_product(name, span) for name in names if span.stop}
    except DamageError:
        return {}  # its scenes are out of reach, or it would have been replaced
    blocks = [
        Block(
            BlockId(block.scene, block.block),
            block.tiles,
            {name: each[rows.start : rows.stop] for name, each in products.items()},
        )
        for block, rows in kept
    ]
    return {work.name: batches.write_batch(work.prefix, blocks, names)}
