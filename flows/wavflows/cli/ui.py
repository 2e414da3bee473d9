"""`wavdex ui`."""

from contextlib import suppress

from wavflows.cli import terminal
from wavflows.cli.options import NoBrowser
from wavflows.runtime.environment import users_api


def ui(no_browser: NoBrowser = False) -> None:
    """Open the Prefect UI on past and current runs, until Ctrl-C."""
    from wavflows.runtime.server import local_server

    if api := users_api():
        # Prefect knows where the UI of an API is, in its cloud or on a server.
        from prefect.settings import get_current_settings

        terminal.announce(f"{get_current_settings().ui_url or api}/runs", not no_browser)
        return
    with local_server() as server, suppress(KeyboardInterrupt):
        server.wait_until_ready()
        terminal.announce(f"{server.url}/runs", not no_browser)
        terminal.note("Runs started meanwhile appear there too. Ctrl-C closes it.")
        server.process.wait()
