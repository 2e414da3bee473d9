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
        remedy = "`wavdex verify` and then `wavdex index` repair it."
        return f"The store is damaged at {self.path}: {self.cause}. {remedy}"


def reason_for(error: Exception) -> str:
    """What to tell a user whose scene failed with this, be it even a library's error or our own bug."""
    return str(error) if isinstance(error, WavdexError) else f"{type(error).__name__}: {error}"


def is_passing(error: Exception) -> bool:
    """Whether it comes from the machine or the network, so that the next run should try again."""
    return isinstance(error, OSError | MemoryError) or type(error).__module__.startswith("botocore")


def look_up[T](kind: str, name: str, table: Mapping[str, T]) -> T:
    """The entry called `name`, in any letter case. A wrong name is answered with the right ones."""
    for key, entry in table.items():
        if key.casefold() == name.casefold():
            return entry
    raise WavdexError(f"There is no {kind} called {name!r}. Choose from: {', '.join(table)}.")
