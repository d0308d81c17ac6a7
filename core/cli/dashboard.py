"""posterior-pole dashboard"""

import argparse
import os
import socket
import sys
from importlib.resources import files
from typing import NoReturn

from posterior_pole.access import Access
from posterior_pole.errors import PosteriorPoleError


def run(arguments: argparse.Namespace) -> int:
    serve("server.py", arguments)


def serve(script: str, arguments: argparse.Namespace) -> NoReturn:
    """Become Streamlit's process, so that the library need not import it and signals reach the server."""
    os.umask(0o077)
    host, names = arguments.host, arguments.name
    _require_own(host)
    options = [f"--server.address={host}"]
    if arguments.port:
        options.append(f"--server.port={arguments.port}")
    options += [f"--server.allowedHosts={name}" for name in Access.to(host, names).hosts]
    # Without an address to print, Streamlit asks the internet for one.
    options.append(f"--browser.serverAddress={'localhost' if host in ('', '0.0.0.0', '::') else host}")
    server = files("posterior_pole.dashboard") / script
    os.execv(sys.executable, [sys.executable, "-P", "-m", "streamlit", "run", str(server), *options])


def _require_own(host: str) -> None:
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        raise PosteriorPoleError(
            f"{host}: it is no address of this computer; give one that is, or 0.0.0.0 for them all"
        ) from None
