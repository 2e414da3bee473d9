"""`wavdex serve`."""

import socket
from contextlib import suppress
from typing import Annotated

from typer import Option

from wavflows.cli import terminal
from wavflows.cli.options import NoBrowser, Store
from wavflows.runtime.environment import set_defaults


def serve(
    store: Store,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8417,
    host: Annotated[str, Option(help="Anyone who can reach it can see the archive.")] = "127.0.0.1",
    no_browser: NoBrowser = False,
) -> None:
    """Open a search page on this machine, until Ctrl-C."""
    # Before NumPy loads. Idle BLAS threads spin, and would take the cores from the pictures.
    set_defaults({"OPENBLAS_NUM_THREADS": "1"})
    import uvicorn

    from wavcore import WavdexError
    from wavcore.viewer.api import make_app

    app = make_app(store) if host in ("127.0.0.1", "localhost") else make_app(store, hosts=["*"])
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise WavdexError(f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port.") from None
    with listener, suppress(KeyboardInterrupt):
        # Or each small answer on a connection that is kept open waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        terminal.announce(f"http://{host}:{listener.getsockname()[1]}/", not no_browser)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
