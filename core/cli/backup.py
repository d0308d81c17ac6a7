"""Run the command `posterior-pole backup`."""

import argparse

from rich.console import Console

from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.clinic.exports.backup import back_up
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import StoreError
from posterior_pole.home import home_path


def run(arguments: argparse.Namespace) -> int:
    store = Store.existing()
    if store is None:
        raise StoreError(f"{home_path()}: it holds no cases to back up; check POSTERIOR_POLE_HOME")
    backup = back_up(store, arguments.folder, track)
    Console(soft_wrap=True).print(
        plain(
            f"Backed up in {arguments.folder} (cases: {backup.cases:,}; sign-offs: {backup.signoffs:,}). "
            "To open the copy, set POSTERIOR_POLE_HOME to that folder."
        )
    )
    for fault in backup.faults:
        print_error(fault)
    return 1 if backup.faults else 0
