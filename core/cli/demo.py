"""The `posterior-pole demo` command."""

import argparse
import os
from pathlib import Path

import platformdirs

from posterior_pole import home
from posterior_pole.cli.dashboard import serve
from posterior_pole.clinic.store.database import FILE
from posterior_pole.demo.photographs import FOLDER_VARIABLE, photographs_in
from posterior_pole.errors import PosteriorPoleError


def run(arguments: argparse.Namespace) -> int:
    if arguments.folder:
        _refuse_clinic_data(arguments.folder)
        os.environ[FOLDER_VARIABLE] = str(arguments.folder.absolute())
    # With a data folder of its own, nothing in this process can reach the clinic's.
    os.environ[home.VARIABLE] = platformdirs.user_cache_dir("posterior-pole-demo", False)
    serve("demo_server.py", arguments, serves_patients=False)


def _refuse_clinic_data(folder: Path) -> None:
    """Refuse a folder with any photograph that lies inside a clinic's store or backup."""
    parents = {parent for found in photographs_in(folder) for parent in found.file.resolve().parents}
    if any((parent / FILE).exists() for parent in parents):
        raise PosteriorPoleError(
            f"{folder}: it leads to a clinic's own data; name a folder of photographs that may be shown"
        )
