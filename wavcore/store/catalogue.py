"""Which batch holds which product of which block. A batch is opened only when its scene is asked for."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from wavcore.errors import DamageError
from wavcore.store.batches import BlockId, Rows
from wavcore.store.records import BatchRecord, BlockRecord, read_record
from wavcore.store.tables import Entry

_RECORDS_KEPT = 256


@dataclass
class StoredBlock:
    corners: list[tuple[int, int]]
    """The x and y of each tile that has data."""
    products: dict[str, Rows] = field(default_factory=dict)
    blank: set[str] = field(default_factory=set)
    """The signatures that are NaN for all its tiles."""


class Listing(NamedTuple):
    """What a batch holds; nothing if it is unfinished."""

    products: list[str]
    blocks: dict[str, list[tuple[BlockRecord, Rows]]]
    """By scene key."""


class Catalogue:
    def __init__(self, folder: Path, entries: Iterable[Entry], damaged: Collection[str] = ()) -> None:
        """Of the batches in `folder` that these scenes use. `damaged` names some not to be trusted."""
        self.folder, self.damaged = folder, set(damaged)
        self.added: set[str] = set()
        """Batches that no entry names yet."""
        self._entries = {entry.scene.key: entry for entry in entries}
        self._batches = defaultdict(list, {key: [*entry.batches] for key, entry in self._entries.items()})
        self.listing = lru_cache(_RECORDS_KEPT)(self._read)

    def add(self, batches: Iterable[str]) -> None:
        """Each wins over earlier ones that hold the same. One that is unfinished holds nothing."""
        for name in batches:
            if name not in self.added:
                self.added.add(name)
                for key in self.listing(name).blocks:
                    self._batches[key].append(name)

    def __bool__(self) -> bool:
        return any(self._batches.values())

    def settled(self, key: str) -> Entry | None:
        """The entry of a scene with this key, if it still tells all that the store holds of it."""
        entry = self._entries.get(key)
        is_current = entry and entry.batches == self._batches[key] and self.damaged.isdisjoint(entry.batches)
        return entry if is_current else None

    def batches(self, key: str) -> list[str]:
        """In rising order of precedence."""
        return sorted(self._batches[key], key=lambda name: name not in self.damaged)

    def blocks(self, key: str, sound_only: bool = False) -> dict[BlockId, StoredBlock]:
        """Those of a scene, in order. With `sound_only`, they lack the products in damaged batches."""
        found: dict[BlockId, StoredBlock] = {}
        for name in self.batches(key):
            products, by_scene = self.listing(name)
            for record, rows in by_scene.get(key, ()):
                block = found.setdefault(BlockId(key, record.block), StoredBlock(record.tiles))
                if not (sound_only and name in self.damaged):
                    block.products.update(dict.fromkeys(products, rows))
                    block.blank.update(record.blank)
        return dict(sorted(found.items()))

    def _read(self, name: str) -> Listing:
        try:
            record = read_record(BatchRecord, batch := self.folder / name)
        except DamageError:
            self.damaged.add(name)
            return Listing([], {})
        blocks, start = defaultdict(list), 0
        for block in record.blocks:
            blocks[block.scene].append((block, Rows(batch, start, start + len(block.tiles))))
            start += len(block.tiles)
        return Listing(record.products, dict(blocks))
