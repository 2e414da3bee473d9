"""`wavdex info`."""

from wavflows.cli import terminal
from wavflows.cli.options import Json, Store


def info(store: Store, as_json: Json = False) -> None:
    """Describe a store, and list the scenes that failed."""
    from wavcore import Archive

    (terminal.show_json if as_json else terminal.show_info)(Archive(store).info())
