"""Settings that libraries read only from the environment, and only when first loaded."""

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
_QUIET_CONSOLE = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}

RARE_COLLECTION = 100_000, 10, 10
"""Thresholds for `gc`. With Python's own, it takes a sixth of the time of our imports."""

PRELOADED = "WAVDEX_PRELOADED"
"""Names the modules for `wavflows.runtime.preload` to import."""

LOCAL_WORKER = {
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"),
    # Unless glibc keeps one heap and holds on to it, every array is paged in afresh.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 31),
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
}


def home() -> Path:
    """Where the local Prefect server keeps its runs, apart from the user's own Prefect profile."""
    return Path(os.environ.get("WAVDEX_HOME") or "~/.wavdex").expanduser().resolve()


def users_api() -> str | None:
    return os.environ.get("PREFECT_API_URL") or None


def prefect_variables(monitor: bool) -> dict[str, str]:
    return _QUIET_CONSOLE | ({"PREFECT_HOME": str(home())} if monitor and not users_api() else {})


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
