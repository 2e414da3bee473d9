"""How long the workers spend on each stage."""

import time
from collections.abc import Callable
from functools import wraps
from typing import NamedTuple


class Timed[Result](NamedTuple):
    result: Result
    seconds: float


def timed[Unit, Result](function: Callable[[Unit], Result]) -> Callable[[Unit], Timed[Result]]:
    @wraps(function)
    def with_its_time(unit: Unit) -> Timed[Result]:
        start = time.perf_counter()
        return Timed(function(unit), time.perf_counter() - start)

    return with_its_time
