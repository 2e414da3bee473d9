"""The `wavdex` command."""

import atexit
import gc
import signal
import sys
from io import TextIOWrapper
from typing import cast

import typer

from wavcore.errors import WavdexError
from wavflows import terminal
from wavflows.commands import pairs, runs, searches
from wavflows.environment import RARE_COLLECTION
from wavflows.signals import stop_signals

app = typer.Typer(
    help="Search stereo image archives by texture and relief.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(
        runs.demo,
        runs.index,
        runs.remove,
        searches.query,
        searches.serve,
        runs.evaluate,
        runs.compare,
        runs.study,
        runs.ui,
    ),
    *(searches.info, searches.verify, searches.goodness, searches.export, searches.rebuild),
    *(pairs.disparity, pairs.rectify),
):
    app.command()(command)


def main() -> None:
    # Stopping as on Ctrl-C takes the workers and the server down too.
    for stop in stop_signals():
        signal.signal(stop, signal.default_int_handler)
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    gc.set_threshold(*RARE_COLLECTION)
    atexit.register(gc.freeze)  # or Python looks through every module for garbage before it exits
    try:
        app()
    except (WavdexError, OSError) as error:
        terminal.note(f"Error: {error}")
        sys.exit(1)
    except Exception as error:
        if not type(error).__module__.startswith("botocore"):  # which is slow to import
            raise
        terminal.note(f"Error: S3 cannot be used: {error}. Check AWS_ENDPOINT_URL and the keys.")
        sys.exit(1)
