"""The Prefect flows. Each starts a local Dask cluster unless it is given a `scheduler`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wavflows.flows.monitored import evaluate_flow, index_flow, study_flow

__all__ = ["evaluate_flow", "index_flow", "study_flow"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that an unmonitored run does not wait for Prefect.
    if name in __all__:
        from wavflows.flows import monitored

        return getattr(monitored, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
