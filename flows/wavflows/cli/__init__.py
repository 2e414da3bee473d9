"""The `wavdex` command. Each subcommand has a module, and makes its slow imports only when it runs."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import cast

import typer

from wavcore.errors import WavdexError
from wavflows.cli import terminal
from wavflows.runtime.environment import RARE_COLLECTION
from wavflows.runtime.signals import stop_signals

app = typer.Typer(
    help="Search stereo image archives by texture and relief.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS = (
    *("demo", "index", "remove", "query", "serve", "evaluate", "compare", "study", "ui"),
    *("info", "verify", "goodness", "export", "rebuild", "disparity", "rectify"),
)
for name in _COMMANDS:
    app.command()(getattr(import_module(f"{__name__}.{name}"), name))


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
