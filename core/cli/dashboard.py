"""The `posterior-pole dashboard` command."""

import argparse
import os
import runpy
import socket
import sys
from importlib.resources import files
from typing import NoReturn

from posterior_pole.access import allowed_hosts, required_secret
from posterior_pole.errors import PosteriorPoleError


def run(arguments: argparse.Namespace) -> int:
    serve("server.py", arguments, serves_patients=True)


def serve(script: str, arguments: argparse.Namespace, *, serves_patients: bool) -> NoReturn:
    """Run Streamlit in this process, so that signals reach the server directly on every system."""
    os.umask(0o077)
    host, names = arguments.host, arguments.name
    _require_local_address(host)
    required_secret(host, names, serves_patients=serves_patients)  # A bad one is reported before the start.
    options = [f"--server.address={host}"]
    if arguments.port:
        options.append(f"--server.port={arguments.port}")
    options += [f"--server.allowedHosts={name}" for name in allowed_hosts(host, names)]
    # Without an address to print, Streamlit asks the internet for one.
    options.append(f"--browser.serverAddress={'localhost' if host in ('', '0.0.0.0', '::') else host}")
    server = files("posterior_pole.dashboard") / script
    sys.argv[1:] = ["run", str(server), *options]
    runpy.run_module("streamlit", run_name="__main__")
    sys.exit()


def _require_local_address(host: str) -> None:
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        raise PosteriorPoleError(
            f"{host}: it is not an address of this computer; give one that is, or 0.0.0.0 for all of them"
        ) from None
