"""The schema of every record in a store. The root's `format` says which version of it applies."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from wavcore.errors import DamageError
from wavcore.locations import write_whole
from wavcore.settings import Settings

FORMAT = 2
RECORD = "zarr.json"
"""The file of a Zarr group. A record is its attributes."""


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)  # a query needs few of them


class ListedSegment(Record):
    name: str
    ids: list[tuple[int, int]]
    """Ranges of tile ids, in the order of its rows. Those that no scene has any more are retired."""


class TablePart(Record):
    name: str
    checksum: str


class Contents(Record):
    """What a snapshot consists of."""

    methods: list[str]
    terms: dict[str, int]
    """The revision of each term that some tile has."""
    partial: list[str] = []
    """Those of the methods that know nothing of some scene's texture, so that no plain query uses them."""
    outdated: bool = False
    """Whether its signatures are defined as in format 1."""
    labelling: str
    white_levels: dict[str, list[float]]
    """Those in use for each data type, commonest first."""
    scenes: list[TablePart] = []
    segments: list[ListedSegment] = []
    metric: str = ""
    next_id: int = 0
    spent: list[str] = []
    """Folders that only the snapshot before needs."""


class RootRecord(Record):
    format: int = FORMAT
    settings: Settings = Settings()
    methods: list[str] = []
    labelling: str = "manifest"
    """Both as last asked for, which is ahead of the snapshot if that run was interrupted."""
    snapshot: int = 0
    """The number of the current snapshot; 0 until a run has ended."""
    contents: Contents | None = None
    """Format 1 has none."""
    white_levels: dict[str, float] = {}
    """By data type. Only format 1 has them."""


class BlockRecord(Record):
    scene: str
    """Its key."""
    block: int
    tiles: list[tuple[int, int]]
    blank: list[str] = []
    """The signatures that are NaN for all its tiles."""


class BatchRecord(Record):
    products: list[str]
    blocks: list[BlockRecord]
    bytes: dict[str, int]
    damage: str = ""
    """How format 1 marked it."""


class CoefficientsRecord(Record):
    shapes: list[tuple[int, int]]
    quantizer: str = ""
    bits: float = 0
    tiles: int = 0


class FileRecord(Record):
    bytes: int
    page: int
    first_checksum: int
    dtype: str = ""
    shape: tuple[int, ...] = ()
    """Both if it is the chunk of an array."""


class BundleRecord(Record):
    files: dict[str, FileRecord] = {}


class SegmentRecord(BundleRecord):
    kinds: dict[str, list[int]] = {}
    """By index, the kinds of tile that it has lists for."""


class MetricRecord(BundleRecord):
    next_id: int
    """Tiles from this id on were added after it was learned."""
    terms: list[str]
    radii: dict[str, float]
    """Of the terms that have a learned metric."""
    indexes: dict[str, dict[str, int]] | None
    """For each, the width of each term in its vectors. None if the archive was small."""


def parsed[Schema](schema: type[Schema], values: object, path: Path) -> Schema:
    """`path` is where the values were read."""
    try:
        return _adapter(schema).validate_python(values)  # type: ignore[arg-type]
    except ValidationError as error:
        fault = error.errors()[0]
        raise DamageError(path, f"{'.'.join(map(str, fault['loc']))} in its record: {fault['msg']}") from None


def read_record[Schema](schema: type[Schema], group: Path) -> Schema:
    try:
        content = (group / RECORD).read_bytes()
    except FileNotFoundError:
        raise DamageError(group, "its record is missing") from None
    return parsed(schema, attributes_in(content, group), group)


def attributes_in(content: bytes, group: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(content).get("attributes", {}))
    except (ValueError, AttributeError, TypeError) as error:
        raise DamageError(group, f"its {RECORD} cannot be read ({error})") from None


def write_group(group: Path, **attributes: Any) -> None:
    """Create it, or replace its attributes, in one atomic write."""
    write_whole(group / RECORD, group_file(**attributes))


def group_file(**attributes: Any) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes}).encode()


@cache
def _adapter(schema: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(schema)
