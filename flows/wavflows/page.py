"""Serving the search page."""

import socket
from contextlib import suppress

import uvicorn

from wavcore import WavdexError
from wavcore.viewer.api import make_app
from wavflows import terminal


def show_page(store: str, host: str, port: int, open_browser: bool) -> None:
    app = make_app(store) if host in ("127.0.0.1", "localhost") else make_app(store, hosts=["*"])
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise WavdexError(f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port.") from None
    with listener, suppress(KeyboardInterrupt):
        # Or each small answer on a connection that is kept open waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        terminal.announce(f"http://{host}:{listener.getsockname()[1]}/", open_browser)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
