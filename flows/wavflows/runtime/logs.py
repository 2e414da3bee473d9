"""Loading Prefect without upsetting the logging of the program that calls us."""

import atexit
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def callers_logging_kept() -> Iterator[None]:
    """Prefect calls `dictConfig` as it loads, which closes every handler and sets up the root logger."""
    named = logging.root.manager.loggerDict.items()
    loggers = [
        each for name, each in named if isinstance(each, logging.Logger) and not name.startswith("prefect")
    ]
    before = {each: (each.level, each.handlers[:], each.propagate) for each in (logging.root, *loggers)}
    attached = (handler for _, handlers, _ in before.values() for handler in handlers)
    names = {handler: handler.name for handler in _with_targets([*attached, *_named_handlers()])}
    for handler in names:
        vars(handler)["close"] = lambda: None
    try:
        yield
    finally:
        for handler, name in names.items():
            del vars(handler)["close"]
            if name:
                handler.name = name  # which lists it again
        # Prefect's console then shows its own records only.
        for handler in set(logging.root.handlers) - names.keys():
            logging.getLogger("prefect").addHandler(handler)
        for logger, (level, handlers, propagate) in before.items():
            logger.setLevel(level)
            logger.handlers, logger.propagate = handlers, propagate
        atexit.register(_flush, list(names))  # which `logging` no longer knows to do


def _named_handlers() -> list[logging.Handler]:
    return list(filter(None, map(logging.getHandlerByName, logging.getHandlerNames())))


def _with_targets(handlers: list[logging.Handler]) -> list[logging.Handler]:
    """And those that a buffering handler writes to."""
    targets = (getattr(handler, "target", None) for handler in handlers)
    return [*handlers, *(target for target in targets if isinstance(target, logging.Handler))]


def _flush(handlers: list[logging.Handler]) -> None:
    for handler in handlers:
        with suppress(OSError, ValueError):  # its stream may be closed by now
            handler.flush()
