"""Settings that Prefect reads only from the environment, and only when first imported."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
# Logs go to the UI. The terminal has the progress bar, and errors without their tracebacks.
QUIET_CONSOLE = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}


def home() -> Path:
    """Where the local Prefect server keeps its runs, apart from the user's own Prefect profile."""
    return Path(os.environ.get("WAVDEX_HOME") or "~/.wavdex").expanduser().resolve()


def users_api() -> str | None:
    return os.environ.get("PREFECT_API_URL") or None


def set_defaults(variables: Mapping[str, str]) -> None:
    for name, value in variables.items():
        os.environ.setdefault(name, value)


@contextmanager
def defaults(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables that are unset, for this process and those it starts meanwhile."""
    added = [name for name in variables if name not in os.environ]
    set_defaults(variables)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
