"""`wavdex verify`."""

import typer

from wavflows.cli import terminal
from wavflows.cli.options import Store


def verify(store: Store) -> None:
    """Read every chunk of a store. Exits with 1 if any is missing or damaged."""
    from wavcore.indexing import upkeep
    from wavcore.store import root

    faults = upkeep.verify(root.Store(store))
    terminal.say("\n".join(faults) or "The store is sound.")
    if faults:
        raise typer.Exit(1)
