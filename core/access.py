"""Who may use the dashboard: this computer alone, or whoever knows its secret."""

import ipaddress
import os
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

from posterior_pole.disk import write_atomically
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.home import home

VARIABLE, FILE = "POSTERIOR_POLE_SECRET", "secret"
SHORTEST_SECRET = 16
LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Access:
    hosts: tuple[str, ...]
    """The names that it answers to; any, if there is none."""
    secret: str | None = field(repr=False)

    @classmethod
    def to(cls, address: str, names: Collection[str] = ()) -> Self:
        """A server that listens on `address`, and is also reached under `names`, as through a proxy."""
        hosts = (*LOCAL_NAMES, address, *names) if names or is_loopback(address) else ()
        hosts = tuple(dict.fromkeys(host.lower() for host in hosts))
        secret = os.environ.get(VARIABLE) or (None if all(map(is_loopback, [address, *names])) else _kept())
        if secret is not None and len(secret) < SHORTEST_SECRET:
            where = VARIABLE if os.environ.get(VARIABLE) else home() / FILE
            raise PosteriorPoleError(f"{where}: it is too short; give {SHORTEST_SECRET} characters or more")
        return cls(hosts, secret)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _kept() -> str:
    """Made once, so that open tabs and their uploads carry on after a restart."""
    try:
        if not (file := home() / FILE).exists():
            write_atomically(file, secrets.token_urlsafe(24).encode())
        file.chmod(0o600)
        return file.read_text("utf-8").strip()
    except OSError as error:
        raise PosteriorPoleError(
            f"{error.filename}: no secret can be kept there ({error.strerror}); mend that, or set {VARIABLE}"
        ) from None
