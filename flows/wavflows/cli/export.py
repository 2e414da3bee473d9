"""`wavdex export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from wavflows.cli.options import (
    Methods,
    Overwrite,
    Store,
    writable,
)


def export(
    store: Store,
    out: Annotated[Path, Argument(metavar="FILE.parquet", callback=writable(".parquet"))],
    methods: Methods = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the tile table and the signatures as Parquet."""
    from wavcore import Archive
    from wavcore.methods import method_named
    from wavcore.outputs.targets import check_targets, replacing
    from wavcore.viewer.tables import write_parquet

    archive = Archive(store)
    check_targets([out], archive.inputs(), overwrite)
    snapshot = archive.snapshot
    chosen = [*map(method_named, methods or [])] or [*filter(snapshot.holds, snapshot.methods)]
    with replacing(out) as draft:
        write_parquet(snapshot, chosen, draft)
