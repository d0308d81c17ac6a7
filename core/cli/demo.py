"""posterior-pole demo"""

import argparse
import os

import platformdirs

from posterior_pole import home
from posterior_pole.cli.dashboard import serve
from posterior_pole.demo import pictures


def run(arguments: argparse.Namespace) -> int:
    if arguments.folder:
        pictures.require_apart_from_clinic(arguments.folder)
        os.environ[pictures.VARIABLE] = str(arguments.folder.absolute())
    # With a data folder of its own, nothing in this process can reach the clinic's, nor learn its secret.
    os.environ[home.VARIABLE] = platformdirs.user_cache_dir("posterior-pole-demo", False)
    serve("demo_server.py", arguments)
