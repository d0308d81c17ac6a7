"""Decide which host names the dashboard answers to, and which secret it asks for."""

import ipaddress
import os
import secrets
from collections.abc import Collection

from posterior_pole.disk import write_atomically
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.home import home

SECRET_VARIABLE, SECRET_FILE = "POSTERIOR_POLE_SECRET", "secret"
MIN_SECRET_LENGTH = 16
LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")


def allowed_hosts(address: str, proxy_names: Collection[str] = ()) -> tuple[str, ...]:
    """Return the host names that a server listening on `address` answers to. No names means any name."""
    hosts = (*LOCAL_NAMES, address, *proxy_names) if proxy_names or _is_loopback(address) else ()
    return tuple(dict.fromkeys(host.lower() for host in hosts))


def required_secret(address: str, proxy_names: Collection[str], *, serves_patients: bool) -> str | None:
    """Return the secret that a server asks for.

    Every account on a computer can reach its loopback address, so patients are always behind a secret.
    The demo needs one only when other computers can reach it.
    """
    if chosen := os.environ.get(SECRET_VARIABLE):
        return _long_enough(chosen, SECRET_VARIABLE)
    if not serves_patients and all(map(_is_loopback, [address, *proxy_names])):
        return None
    return _stored_secret()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _stored_secret() -> str:
    """Return the data folder's secret. It is made only once, so that a restart signs no browser out."""
    try:
        file = home() / SECRET_FILE
        if not file.exists():
            write_atomically(file, secrets.token_urlsafe(24).encode())
        if file.stat().st_mode & 0o077:
            file.chmod(0o600)
        return _long_enough(file.read_text("utf-8-sig", errors="replace").strip(), str(file))
    except OSError as error:
        raise PosteriorPoleError(
            f"{error.filename}: the dashboard's secret cannot be stored there ({error.strerror}); "
            f"check the folder's free space and permissions, or set {SECRET_VARIABLE}"
        ) from None


def _long_enough(secret: str, source: str) -> str:
    if len(secret) < MIN_SECRET_LENGTH:
        raise PosteriorPoleError(
            f"{source}: the secret is too short; give {MIN_SECRET_LENGTH} characters or more"
        )
    return secret
