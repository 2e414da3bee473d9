"""The top of a store: its settings, its lock, and the record that says what the current snapshot holds."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wavcore.errors import DamageError, StoreError
from wavcore.locations import absolute, listing, names_from, remove, write_whole
from wavcore.settings import Settings
from wavcore.store import locks
from wavcore.store.records import (
    FORMAT,
    RECORD,
    Contents,
    RootRecord,
    attributes_in,
    group_file,
    parsed,
    write_group,
)
from wavcore.store.slots import Slot

BATCHES, SEGMENTS, METRICS, SCENES = FOLDERS = "batches", "segments", "metrics", "scenes"
"""Each holds parts that never change, named after the snapshot that they were made for."""
RESULTS = "evaluation", "leave-one-out"
SNAPSHOTS, _DAMAGED, _MARKER = "snapshots", "damaged", ".run"


class Store:
    """A store, or a place where one can be made. Opening it writes nothing."""

    def __init__(self, location: str | Path) -> None:
        self.path = absolute(location)
        self.batches = self.path / BATCHES
        self.marker = self.path / _MARKER
        """Where a run leaves a token, for its workers to find."""
        self._slot = Slot(self.path / RECORD, durable=True)
        self._confirm_lock: Callable[[], None] = lambda: None
        self.load()

    def load(self) -> None:
        try:
            values = attributes_in(self._slot.read() or b"{}", self.path).get("wavdex", {})
            if isinstance(values, dict) and isinstance(found := values.get("format"), int) and found > FORMAT:
                raise StoreError(f"{self.path} has format {found}, from a newer wavdex. Upgrade it.")
            self.record = parsed(RootRecord, values, self.path)
        except DamageError as error:
            raise StoreError(f"{self.path} is not a wavdex store: {error.cause}.") from None
        if not values and self.path.exists() and not self._is_vacant():
            raise StoreError(f"{self.path} is not a wavdex store, nor an empty folder where one can be made.")

    def _is_vacant(self) -> bool:
        return self.path.is_dir() and all(
            entry.name in (locks.LOCK, locks.LEASE, _MARKER) or entry.suffix == ".partial"
            for entry in self.path.iterdir()
        )

    @property
    def settings(self) -> Settings:
        return self.record.settings

    @property
    def snapshot(self) -> int:
        return self.record.snapshot

    @property
    def snapshot_folder(self) -> Path:
        """Where evaluation results are kept, and where format 1 kept all of the snapshot."""
        return self.path / SNAPSHOTS / str(self.snapshot)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer."""
        with locks.writing(self.path) as self._confirm_lock:
            self.load()
            yield

    def save(self) -> None:
        self._confirm_lock()
        self._slot.replace(group_file(wavdex=self.record.model_dump(mode="json")))
        for folder in () if self.record.contents else FOLDERS:
            write_group(self.path / folder)

    def draft_prefix(self, folder: str) -> Path:
        """How the paths of the parts for the next snapshot start."""
        return self.path / folder / f"{self.snapshot + 1}-"

    def drafts(self, folder: str) -> list[str]:
        """The names of those that exist, from this run or from one that was interrupted."""
        return names_from(self.draft_prefix(folder))

    def commit(self, contents: Contents) -> None:
        """Make this the current snapshot, in one atomic step. Readers of the last one can still finish."""
        if last := self.record.contents:
            self.delete(last.spent)
        changes = {"format": FORMAT, "snapshot": self.snapshot + 1, "contents": contents, "white_levels": {}}
        self.record = self.record.model_copy(update=changes)
        self.save()

    def reclaim(self) -> None:
        """Delete the spent batches ahead of the next commit, since they are large."""
        contents = self.record.contents
        batches = {part for part in contents.spent if part.startswith(BATCHES)} if contents else set()
        if contents and batches:
            self.delete(batches)
            contents.spent = [part for part in contents.spent if part not in batches]
            self.save()

    def delete(self, parts: Iterable[str]) -> None:
        self._confirm_lock()
        for part in parts:
            # Its record goes first, so that what a kill leaves is plainly unfinished.
            (self.path / part / RECORD).unlink(missing_ok=True)
            remove(self.path / part)

    def mark_damaged(self, error: DamageError) -> str:
        """So that the next run makes that part again. Returns its name; nothing if it is in no part."""
        parts = (each for each in (error.path, *error.path.parents) if each.parent.parent == self.path)
        part = next((each for each in parts if each.parent.name in FOLDERS), None)
        if part:
            write_whole(self.path / _DAMAGED / part.name, error.cause.encode())
        return part.name if part else ""

    def marked(self) -> set[str]:
        """The names of the parts that were found damaged."""
        return set(listing(self.path / _DAMAGED))

    def unmark(self, names: Collection[str]) -> None:
        for name in names:
            (self.path / _DAMAGED / name).unlink(missing_ok=True)
