"""`wavdex remove`."""

from typing import Annotated

from typer import Argument

from wavflows.cli import terminal
from wavflows.cli.options import Store


def remove(store: Store, ids: Annotated[list[str], Argument(metavar="ID...", help="Of scenes.")]) -> None:
    """Take scenes out of a store. Their files stay, so a source that lists them will add them again."""
    from wavcore.viewer import summaries
    from wavflows import api

    api.remove(store, ids)
    terminal.say(f"Removed {summaries.count(len(set(ids)), 'scene')}.")
