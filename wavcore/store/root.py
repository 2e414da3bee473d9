"""The top of a store: its format version, its settings, its lock, and which snapshot is current."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from wavcore.errors import DamageError, StoreError
from wavcore.locations import absolute, is_remote
from wavcore.settings import Settings
from wavcore.store import arrays
from wavcore.store.locks import file_lock, object_lock

FORMAT = 2
_LOCK, _MARKER = ".lock", ".run"


class Store:
    """A store, or a place where one can be made. Opening it writes nothing."""

    def __init__(self, location: str | Path) -> None:
        self.path = absolute(location)
        self.marker = self.path / _MARKER
        """Where a run leaves a token, for its workers to find."""
        self._confirm_lock: Callable[[], None] = lambda: None
        self.batches = self.path / "batches"
        self.snapshots = self.path / "snapshots"
        self.load()

    def load(self) -> None:
        try:
            record = arrays.attributes(self.path).get("wavdex", {}) if self.path.is_dir() else {}
        except DamageError as error:
            raise StoreError(
                f"{self.path} is not a wavdex store: its zarr.json cannot be read ({error.cause})."
            ) from None
        if not record and self.path.exists() and not self._is_vacant():
            raise StoreError(f"{self.path} is not a wavdex store, nor an empty folder where one can be made.")
        if record and record["format"] > FORMAT:
            raise StoreError(f"{self.path} has format {record['format']}, from a newer wavdex. Upgrade it.")
        self.settings = Settings(**record["settings"]) if record else Settings()
        self.format: int = record.get("format", FORMAT)
        self.former_levels: dict[str, float] = record.get("white_levels", {})
        """By data type, the white levels of the scene records of format 1."""
        self.methods: list[str] = record.get("methods", [])
        self.labelling: str = record.get("labelling", "manifest")
        """As last asked for, which is ahead of the snapshot if that run was interrupted."""
        self.snapshot: int = record.get("snapshot", 0)
        """The number of the current snapshot; 0 until a run has ended."""

    def _is_vacant(self) -> bool:
        return self.path.is_dir() and all(
            entry.name in (_LOCK, _MARKER) or entry.suffix == ".partial" for entry in self.path.iterdir()
        )

    def save(self) -> None:
        record = {
            "format": FORMAT,
            "settings": asdict(self.settings),
            "white_levels": self.former_levels,
            "methods": self.methods,
            "labelling": self.labelling,
            "snapshot": self.snapshot,
        }
        self._confirm_lock()
        self.format = FORMAT
        arrays.make_group(self.path, wavdex=record)
        for group in (self.batches, self.snapshots):
            if not (group / "zarr.json").exists():
                arrays.make_group(group)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer."""
        with (object_lock if is_remote(self.path) else file_lock)(self.path / _LOCK) as self._confirm_lock:
            self.load()
            yield
