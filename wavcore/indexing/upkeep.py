"""The state in which a run finds a store, and the search for damage in it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from wavcore.errors import DamageError, StoreError
from wavcore.locations import is_remote
from wavcore.methods import is_known, sketches
from wavcore.sources.scenes import Scene
from wavcore.store import format1, integrity
from wavcore.store.bundles import Bundle
from wavcore.store.catalogue import Catalogue
from wavcore.store.records import BatchRecord, BundleRecord, Contents, read_record
from wavcore.store.root import BATCHES, METRICS, SCENES, SEGMENTS, Store
from wavcore.store.snapshots import scene_table
from wavcore.store.tables import Entry, check_part

type Checks = dict[str, Callable[[], None]]
"""By the name of a part, a function that raises an error if it is damaged."""

_PATROLLED = 64  # batches that a run looks over


class Inspection:
    """The current snapshot, and any batches that an interrupted run has left. Making one only reads."""

    def __init__(self, store: Store) -> None:
        if unknown := [name for name in store.record.methods if not is_known(name)]:
            raise StoreError(
                f"The store is indexed with {unknown[0]}, which this wavdex lacks. It can only be searched."
            )
        table, contents = scene_table(store), store.record.contents
        self.store, self.marked, self.ids_by_part = store, store.marked(), table.ids_by_part
        self.entries = {entry.scene.id: entry for entry in table.entries}
        self.catalogue = Catalogue(store.batches, table.entries, self.marked)
        self.catalogue.add(unlisted := store.drafts(BATCHES) if contents else format1.batches(store))
        self.damaged = self.catalogue.damaged
        """The names of parts of any kind."""
        checks: Checks = {
            name: partial(_check_batch, store.batches / name, content=False) for name in unlisted
        }
        if contents and not is_remote(store.path):  # where it would take a request for each part
            checks |= _patrol(store, contents, table.entries)
        self.damaged |= {name for name, _ in _failures(checks)}
        self.parts = {f"{BATCHES}/{name}" for name in unlisted}
        """All that it found in use."""
        self.parts |= parts_of(contents, table.entries) if contents else set(format1.spent_parts(store))

    @property
    def scenes(self) -> list[Scene]:
        """Copies, which a run may change."""
        return [replace(entry.scene) for entry in self.entries.values()]

    @property
    def has_damaged_snapshot(self) -> bool:
        return any(
            part.partition("/")[2] in self.damaged for part in self.parts if not part.startswith(BATCHES)
        )

    def drop_unfinished(self) -> None:
        unfinished = (name for name in self.catalogue.added if not self.catalogue.listing(name).blocks)
        self.store.delete(f"{BATCHES}/{name}" for name in unfinished)


def parts_of(contents: Contents, entries: Iterable[Entry]) -> set[str]:
    """The folders that a snapshot needs."""
    return {
        f"{METRICS}/{contents.metric}",
        *(f"{SEGMENTS}/{segment.name}" for segment in contents.segments),
        *(f"{SCENES}/{part.name}" for part in contents.scenes),
        *(f"{BATCHES}/{batch}" for batch in _batches_of(entries)),
    }


def verify(store: Store) -> list[str]:
    """Read every chunk; returns what is wrong. Damaged parts are marked, for the next run to replace."""
    if not store.snapshot:
        raise StoreError(f"Nothing has been indexed into {store.path}.")
    if contents := store.record.contents:
        batches, checks = _batches_of(scene_table(store).entries), _snapshot_checks(store, contents, True)
    else:
        catalogue, checks = Catalogue(store.batches, []), {"": partial(format1.check_snapshot, store)}
        batches = [name for name in format1.batches(store) if catalogue.listing(name).blocks]
    checks |= {name: partial(_check_batch, store.batches / name, content=True) for name in batches}
    errors = [error for _, error in _failures(checks)]
    for error in errors:
        with suppress(PermissionError):
            store.mark_damaged(error)
    return list(map(str, errors))


def _patrol(store: Store, contents: Contents, entries: list[Entry]) -> Checks:
    """Checks whose cost does not grow with the archive. The batches take turns."""
    batches = _batches_of(entries)
    first = store.snapshot * _PATROLLED % max(len(batches), 1)
    due = (batches[first:] + batches[:first])[:_PATROLLED]
    checks = _snapshot_checks(
        store, contents, content=sum(entry.tiles for entry in entries) <= sketches.LARGE
    )
    return checks | {name: partial(_check_batch, store.batches / name, content=False) for name in due}


def _snapshot_checks(store: Store, contents: Contents, content: bool) -> Checks:
    bundles = [store.path / SEGMENTS / segment.name for segment in contents.segments]
    return {
        **{
            p.name: partial(Bundle(p, BundleRecord).check, content)
            for p in (store.path / METRICS / contents.metric, *bundles)
        },
        **{part.name: partial(check_part, store.path / SCENES, part) for part in contents.scenes},
    }


def _check_batch(batch: Path, content: bool) -> None:
    record = read_record(BatchRecord, batch)
    if record.damage:
        raise DamageError(batch, record.damage)
    (integrity.check_content if content else integrity.check_sizes)(batch, record.bytes)


def _failures(checks: Checks) -> Iterator[tuple[str, DamageError]]:
    for name, check in checks.items():
        try:
            check()
        except DamageError as error:
            yield name, error


def _batches_of(entries: Iterable[Entry]) -> list[str]:
    return sorted({name for entry in entries for name in entry.batches})
