"""`wavdex goodness`."""

from wavflows.cli import terminal
from wavflows.cli.options import Json, Methods, Store


def goodness(store: Store, methods: Methods = None, as_json: Json = False) -> None:
    """Measure how well each model fits the archive (Kolmogorov-Smirnov)."""
    from wavcore import Archive

    (terminal.show_json if as_json else terminal.show_goodness)(Archive(store).goodness_of_fit(methods or []))
