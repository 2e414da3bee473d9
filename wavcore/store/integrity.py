"""Finding damage in a batch, whose record gives the bytes in each of its arrays."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from wavcore.errors import DamageError
from wavcore.locations import listing
from wavcore.store import arrays
from wavcore.store.records import RECORD, Record, read_record


def sizes(group: Path) -> dict[str, int]:
    """The bytes in each folder below it."""
    found = Counter[str]()
    for name, (size, _) in listing(group).items():
        if name != RECORD and not name.endswith(".partial"):
            found[name.rpartition("/")[0]] += size
    return dict(sorted(found.items()))


def check_sizes(group: Path, expected: Mapping[str, int]) -> None:
    """From a listing alone, so it finds files that are lost or cut short, but not changed bits."""
    found = sizes(group)
    for folder, size in expected.items():
        if found.get(folder) != size:
            raise DamageError(group / folder, "a file is missing or has changed in size")


def check_content(group: Path, expected: Mapping[str, int]) -> None:
    check_sizes(group, expected)
    subgroups = {str(Path(folder).parent) for folder in expected}
    for folder in expected:
        if folder in subgroups:
            read_record(Record, group / folder)
        elif listing(group / folder).keys() != {RECORD}:  # an empty array or group has only that
            arrays.check(group / folder)
