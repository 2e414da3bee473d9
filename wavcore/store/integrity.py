"""Finding damage in a batch or a snapshot, whose record gives the bytes in each of its parts."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wavcore.errors import DamageError
from wavcore.locations import listing
from wavcore.store import arrays

_RECORD = "zarr.json"


def seal(path: Path, **record: Any) -> None:
    """Write a group's record, which makes it complete."""
    arrays.make_group(path, **record, bytes=_sizes(path))


def check_sizes(path: Path, record: Mapping[str, Any]) -> None:
    """From a listing alone, so it finds files that are lost or cut short, but not changed bits."""
    found = _sizes(path)
    for part, size in record["bytes"].items():
        if found.get(part) != size:
            raise DamageError(path / part, "a file is missing or has changed in size")


def check_content(path: Path) -> None:
    record = arrays.attributes(path)
    if "bytes" not in record:
        raise DamageError(path, "its record is missing")
    check_sizes(path, record)
    groups = {str(Path(part).parent) for part in record["bytes"]}
    for part in record["bytes"]:
        if part in groups:
            arrays.attributes(path / part)
        elif listing(path / part).keys() != {_RECORD}:  # an empty array or group has only that
            arrays.check(path / part)


def _sizes(path: Path) -> dict[str, int]:
    sizes = Counter[str]()
    for name, (size, _) in listing(path).items():
        if name != _RECORD:
            sizes[name.rpartition("/")[0]] += size
    return dict(sorted(sizes.items()))
