"""Opening the Prefect UI."""

from contextlib import suppress

from wavflows import terminal
from wavflows.environment import users_api
from wavflows.server import local_server


def show_ui(open_browser: bool) -> None:
    if api := users_api():
        # Prefect knows where the UI of an API is, in its cloud or on a server.
        from prefect.settings import get_current_settings

        terminal.announce(f"{get_current_settings().ui_url or api}/runs", open_browser)
        return
    with local_server() as server, suppress(KeyboardInterrupt):
        server.wait_until_ready()
        terminal.announce(f"{server.url}/runs", open_browser)
        terminal.note("Runs started meanwhile appear there too. Ctrl-C closes it.")
        server.process.wait()
