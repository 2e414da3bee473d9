"""Ctrl-C and its kin, and the moments when a run cannot take them."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


def stop_signals() -> list[signal.Signals]:
    """Those that end a run. One that is ignored, as under nohup, stays so."""
    stops = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    return [each for each in stops if signal.getsignal(each) != signal.SIG_IGN]


@contextmanager
def uninterrupted(ignore_ctrl_c: bool = False) -> Iterator[None]:
    """Hold stop signals until the end. Processes started with `ignore_ctrl_c` ignore it for life."""
    with ExitStack() as afterwards, ExitStack() as handlers:

        def postpone(number: int, _frame: object) -> None:
            afterwards.callback(signal.raise_signal, number)

        for stop in stop_signals() if threading.current_thread() is threading.main_thread() else []:
            handler = signal.SIG_IGN if ignore_ctrl_c and stop == signal.SIGINT else postpone
            handlers.callback(signal.signal, stop, signal.signal(stop, handler))
        yield
