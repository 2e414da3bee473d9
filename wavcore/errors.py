"""The errors a user can cause or mend. Anything else that is raised is a bug."""

from collections.abc import Mapping
from pathlib import Path


class WavdexError(Exception):
    """Its message names the cause and, where there is one, the remedy."""


class SceneError(WavdexError):
    """One scene cannot be used; the rest of the archive is unaffected."""


class SourceMissing(WavdexError):
    """A source is not there, or holds no images, as when its disk is not mounted."""


class StoreError(WavdexError):
    """A store cannot be opened, read or changed as asked."""


class DamageError(StoreError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause.rstrip(".")

    def __str__(self) -> str:
        return f"The store is damaged at {self.path}: {self.cause}. `wavdex index` repairs it."


def look_up[T](kind: str, name: str, table: Mapping[str, T]) -> T:
    """The entry called `name`, in any letter case. A wrong name is answered with the right ones."""
    for key, entry in table.items():
        if key.casefold() == name.casefold():
            return entry
    raise WavdexError(f"There is no {kind} called {name!r}. Choose from: {', '.join(table)}.")
