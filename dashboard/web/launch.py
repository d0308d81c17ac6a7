"""Print the dashboard's address and open it in the user's browser."""

import html
import os
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import streamlit as st

from posterior_pole.access import SECRET_VARIABLE
from posterior_pole.dashboard.web.credentials import LAUNCH_TOKEN_SECONDS, Credentials
from posterior_pole.dashboard.web.sign_in import TOKEN


@contextmanager
def announced(secret: str | None) -> Iterator[None]:
    """Print the address, and open it unless the server is headless. Streamlit does neither for `st.App`."""
    host = str(st.get_option("browser.serverAddress"))
    url = f"http://{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}"
    # A secret that the user chose may be used elsewhere too, so it stays out of the log.
    printed = _with_token(url, secret) if secret and not os.environ.get(SECRET_VARIABLE) else url
    print(f"Posterior Pole is at {printed} (Ctrl+C stops it)", flush=True)
    with ExitStack() as cleanup:
        if not st.get_option("server.headless"):
            with suppress(OSError):  # The printed address still works.
                if secret:
                    signing_in = _with_token(url, Credentials(secret).new_launch_token())
                    url = cleanup.enter_context(_redirect_file(signing_in))
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        yield


@contextmanager
def _redirect_file(url: str) -> Iterator[str]:
    """Yield the address of a private, short-lived file that redirects to `url`.

    Every account can read a browser's command line, so a token must not be on it. The file is in a visible
    folder of the user's home, because a snap browser can read neither /tmp nor hidden folders.
    """
    folder = TemporaryDirectory(prefix="posterior-pole-sign-in-", dir=Path.home())
    removal = threading.Timer(LAUNCH_TOKEN_SECONDS, folder.cleanup)
    removal.daemon = True
    removal.start()
    with folder:
        page = Path(folder.name) / "sign-in.html"
        page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        yield page.as_uri()


def _with_token(url: str, token: str) -> str:
    return f"{url}/?{urlencode({TOKEN: token})}"
