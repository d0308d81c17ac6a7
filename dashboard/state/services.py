"""Hold what all browser tabs share: the store, and the supervisor of background work."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.supervisor import Supervisor
from posterior_pole.dashboard.state.preload import dashboard_modules, preload
from posterior_pole.dashboard.state.sample_clinic import (
    in_sample,
    remove_sample_clinic,
    require_sample_clinic,
)
from posterior_pole.errors import PosteriorPoleError, StoreError


@dataclass(frozen=True)
class Services:
    store: Store
    background: Supervisor


_lock = threading.Lock()
_server_lifetime: ExitStack | None = None
_services: Services | None = None


@contextmanager
def run_services() -> Iterator[None]:
    """Make the services available until the block ends. Only the server that asks for the secret does so."""
    global _server_lifetime
    with ExitStack() as _server_lifetime:
        with suppress(StoreError):  # Each page tries again, and says what is wrong.
            services()
        preload(dashboard_modules())
        yield
        remove_sample_clinic().result()


def services() -> Services:
    """Return the services, starting them at the first call that can open the store.

    A page or a request under /sample/ gets the sample clinic's. Any other thread gets the real clinic's, so
    it must be handed its store.
    """
    global _services
    if in_sample():
        sample = require_sample_clinic()
        return Services(sample.store, sample.background)
    with _lock:
        if _services is None:
            _services = _start()
        return _services


def store() -> Store:
    return services().store


def _start() -> Services:
    if _server_lifetime is None:  # As under `streamlit run` on a page, where anyone could connect.
        raise PosteriorPoleError(
            "Started this way, the dashboard cannot ask for its secret. Start it with: posterior-pole"
        )
    store = Store()
    return Services(store, _server_lifetime.enter_context(Supervisor(store)))
