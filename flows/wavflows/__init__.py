"""Indexing and evaluation on Dask, watched by Prefect, and the command line.

    import wavflows

    if __name__ == "__main__":  # local workers import the script
        wavflows.index("archive/", "store")
        report = wavflows.evaluate("store")

The Prefect flows themselves, for deployments, are in `wavflows.flows`.
"""

from typing import TYPE_CHECKING, Any

from wavflows.runtime.environment import NO_TELEMETRY, set_defaults

if TYPE_CHECKING:
    from wavflows.api import compare, evaluate, index, remove, study

__all__ = ["compare", "evaluate", "index", "remove", "study"]

set_defaults(NO_TELEMETRY)  # before any module of ours can import Prefect


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a query does not wait for Dask.
    if name in __all__:
        from wavflows import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
