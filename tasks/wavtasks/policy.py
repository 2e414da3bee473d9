"""What all our tasks share: how they are named, when they are tried again, and how stages show.

A task sent to Dask costs a quarter of a second, so each is a whole batch. It calls its stages as subtasks
in its own process: the UI shows them one by one, while the pixels stay on the worker that read them.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import cloudpickle
from prefect import State, Task, task
from prefect.cache_policies import NO_CACHE

from wavcore.describe.stages import Watcher
from wavcore.errors import is_passing

RETRY_SECONDS = [0.5, 3.0]
# Runs resume from the store, so Prefect need neither hash arguments nor keep results.
_STATELESS: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


class Parcel[Unit]:
    """A unit of work, packed once. Prefect and Dask would each walk through all its scenes several times."""

    def __init__(self, unit: Unit) -> None:
        self._packed = cloudpickle.dumps(unit)

    @cached_property
    def unit(self) -> Unit:
        return cast(Unit, cloudpickle.loads(self._packed))


def unit_task(name: str) -> Callable[[Callable[..., Any]], Task[..., Any]]:
    """For a function of a `Parcel` called `work`. Each attempt writes apart, so a retry is harmless."""
    return task(
        name=name,
        task_run_name=name + " {work.unit.name}",
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=_may_pass,
        **_STATELESS,
    )


def run_here(name: str, step: Callable[[], object], subject: str = "") -> None:
    """As a task in this process, which is not retried on its own."""
    title = f"{name} {subject}".strip()

    @task(name=name, task_run_name=lambda: title, **_STATELESS)  # a function, or braces would be filled in
    def run() -> None:
        step()

    run()


def as_subtasks(subject: str) -> Watcher:
    return lambda name, stage: run_here(name, stage, subject)


def _may_pass(_task: object, _run: object, state: State[Any]) -> bool:
    return isinstance(state.data, Exception) and is_passing(state.data)
