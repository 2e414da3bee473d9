"""The top of a store: its format version, its settings, its lock, and which snapshot is current."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from wavcore.errors import StoreError
from wavcore.settings import Settings
from wavcore.store import arrays

FORMAT = 1
_LOCK = ".lock"


class Store:
    """A store, or a place where one can be made. Opening it writes nothing."""

    def __init__(self, location: str | Path) -> None:
        if "://" in str(location):
            raise StoreError(f"A store is a folder on a file system, not a URL like {location}.")
        self.path = Path(location).expanduser().resolve()
        self.batches = self.path / "batches"
        self.snapshots = self.path / "snapshots"
        self._load()

    def _load(self) -> None:
        record = arrays.attributes(self.path).get("wavdex", {}) if self.path.is_dir() else {}
        if not record and self.path.exists() and not self._is_vacant():
            raise StoreError(f"{self.path} is not a wavdex store, nor an empty folder where one can be made.")
        if record and record["format"] > FORMAT:
            raise StoreError(f"{self.path} has format {record['format']}, from a newer wavdex. Upgrade it.")
        self.settings = Settings(**record["settings"]) if record else Settings()
        self.white_levels: dict[str, float] = record.get("white_levels", {})
        self.methods: list[str] = record.get("methods", [])
        self.labelling: str = record.get("labelling", "manifest")
        """As last asked for, which is ahead of the snapshot if that run was interrupted."""
        self.snapshot: int = record.get("snapshot", 0)
        """The number of the current snapshot; 0 until a run has ended."""

    def _is_vacant(self) -> bool:
        return self.path.is_dir() and all(
            entry.name == _LOCK or entry.suffix == ".partial" for entry in self.path.iterdir()
        )

    def save(self) -> None:
        record = {
            "format": FORMAT,
            "settings": asdict(self.settings),
            "white_levels": self.white_levels,
            "methods": self.methods,
            "labelling": self.labelling,
            "snapshot": self.snapshot,
        }
        arrays.make_group(self.path, wavdex=record)
        for group in (self.batches, self.snapshots):
            if not (group / "zarr.json").exists():
                arrays.make_group(group)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The system drops the lock with its process, so a dead run leaves none."""
        from filelock import FileLock, Timeout  # queries never lock, and start faster without it

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise StoreError(f"Another run is writing to {self.path}. Try again when it ends.") from None
        with held:
            self._load()
            yield
