"""Run the command `posterior-pole export`."""

import argparse
from datetime import date
from pathlib import Path

from rich.console import Console

from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.clinic.exports.files import export_to_folder, require_outside_store
from posterior_pole.clinic.exports.selection import count_unfinished, finished_reports
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import StoreError
from posterior_pole.home import home_path
from posterior_pole.options import ExportFormat


def run(arguments: argparse.Namespace) -> int:
    store = Store.existing()
    if store is None:
        raise StoreError(f"{home_path()}: it holds no cases to export; check POSTERIOR_POLE_HOME")
    chosen = ExportFormat(arguments.format)
    if chosen is ExportFormat.CSV:
        _write_csv(store, arguments.output, arguments.since)
        _say(f"Wrote {arguments.output}.")
        return 0
    reports = finished_reports(store, arguments.since, by_signing=True)
    faults = export_to_folder(store, reports, chosen, arguments.output, arguments.posteriors, track)
    _say(f"Exported to {arguments.output} (visits: {len(reports) - len(faults):,}).")
    if unfinished := count_unfinished(store):
        _say(f"Left out while they are on the worklist (visits: {unfinished:,}).")
    for fault in faults:
        print_error(fault)
    return 1 if faults else 0


def _write_csv(store: Store, path: Path, since: date | None) -> None:
    from posterior_pole.cli.output_file import replace_output  # Both import PyTorch.
    from posterior_pole.clinic.exports.csv import export_csv

    require_outside_store(store, path)
    replace_output(path, export_csv(store, since=since))


def _say(text: str) -> None:
    Console(soft_wrap=True).print(plain(text))
