"""posterior-pole backup"""

import argparse

from rich.console import Console

from posterior_pole.cli.terminal import complain, plain, track
from posterior_pole.clinic.backup import back_up
from posterior_pole.clinic.store import Store
from posterior_pole.errors import StoreError
from posterior_pole.home import home_path


def run(arguments: argparse.Namespace) -> int:
    store = Store.existing()
    if store is None:
        raise StoreError(f"{home_path()}: it holds no cases to back up; check POSTERIOR_POLE_HOME")
    backup = back_up(store, arguments.folder, track)
    Console(soft_wrap=True).print(
        plain(
            f"Backed up in {arguments.folder}: {backup.cases:,} cases and {backup.signoffs:,} sign-offs. "
            "To open the copy, set POSTERIOR_POLE_HOME to that folder."
        )
    )
    for file in backup.damaged:
        complain(f"{file}: it is missing or damaged; upload that photograph again, then back up again")
    return 1 if backup.damaged else 0
