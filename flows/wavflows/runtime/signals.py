"""Ctrl-C and its kin, and the moments when a run cannot take them."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker


def stop_signals() -> list[signal.Signals]:
    """Those that end a run. One that is ignored, as under nohup, stays so."""
    stops = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    return [each for each in stops if signal.getsignal(each) != signal.SIG_IGN]


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """For work that leaves nothing behind. Python would hear SIGTERM only once GDAL had ended its read."""
    with ExitStack() as handlers:
        for stop in set(stop_signals()) - {signal.SIGINT}:
            handlers.callback(signal.signal, stop, signal.signal(stop, signal.SIG_DFL))
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold stop signals until the end."""
    with ExitStack() as afterwards, ExitStack() as handlers:

        def postpone(number: int, _frame: object) -> None:
            afterwards.callback(signal.raise_signal, number)

        for stop in stop_signals() if threading.current_thread() is threading.main_thread() else []:
            handlers.callback(signal.signal, stop, signal.signal(stop, postpone))
        yield


@contextmanager
def starting_workers() -> Iterator[None]:
    """As `uninterrupted`. Processes started meanwhile never hear Ctrl-C, since they are ours to stop."""
    with uninterrupted():
        resource_tracker.ensure_running()  # later, starting it would undo the mask
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
