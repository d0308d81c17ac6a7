"""posterior-pole demo"""

import argparse
import os
from pathlib import Path

import platformdirs

from posterior_pole import home
from posterior_pole.cli.dashboard import serve
from posterior_pole.clinic.store.database import FILE
from posterior_pole.demo import pictures
from posterior_pole.errors import PosteriorPoleError


def run(arguments: argparse.Namespace) -> int:
    if arguments.folder:
        _require_no_store(arguments.folder)
        os.environ[pictures.VARIABLE] = str(arguments.folder.absolute())
    # With a data folder of its own, nothing in this process can reach the clinic's.
    os.environ[home.VARIABLE] = platformdirs.user_cache_dir("posterior-pole-demo", False)
    serve("demo_server.py", arguments)


def _require_no_store(folder: Path) -> None:
    """Nor a backup of one."""
    parents = {parent for one in pictures.in_folder(folder) for parent in one.file.resolve().parents}
    if any((parent / FILE).exists() for parent in parents):
        raise PosteriorPoleError(
            f"{folder}: it leads to a clinic's own data; name a folder of pictures to show"
        )
