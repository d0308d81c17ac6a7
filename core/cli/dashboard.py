"""posterior-pole dashboard"""

import argparse
import ipaddress
import os
import sys
from importlib.resources import files

from posterior_pole.cli.terminal import complain


def run(arguments: argparse.Namespace) -> int:
    """Become Streamlit's process, so that the library need not import it and signals reach the server."""
    host = arguments.host
    options = [f"--server.address={host}"]
    if arguments.port:
        options.append(f"--server.port={arguments.port}")
    if _is_loopback(host):
        # Otherwise a web page could reach the dashboard by pointing its own name at this machine.
        options += [f"--server.allowedHosts={name}" for name in ("localhost", host)]
    else:
        complain(f"anyone who can reach {host} can read and change every case, without a password")
    # Without an address to print, Streamlit asks the internet for one.
    options.append(f"--browser.serverAddress={'localhost' if host in ('0.0.0.0', '::') else host}")
    server = files("posterior_pole.dashboard") / "server.py"
    os.execv(sys.executable, [sys.executable, "-P", "-m", "streamlit", "run", str(server), *options])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
