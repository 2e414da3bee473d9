"""Real processes for tests, all on loopback."""

import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import psutil


@contextmanager
def started(arguments, **options):
    """In a process group of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A suite started in the background ignores Ctrl-C, and the command would inherit that.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with psutil.Popen(
        arguments, start_new_session=True, preexec_fn=hear_ctrl_c, **pipes | options
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()
                try:
                    process.wait(60)
                finally:
                    with suppress(psutil.Error):
                        process.kill()


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def addresses(process):
    """Those that it and its children listen on or talk to."""
    ends = (
        end
        for each in (process, *process.children(recursive=True))
        for link in each.net_connections("tcp")
        for end in (link.laddr, link.raddr)
    )
    return {end.ip.removeprefix("::ffff:") for end in ends if end}
