"""The user's data folder."""

import os
from pathlib import Path

import platformdirs

VARIABLE, PRIVATE = "POSTERIOR_POLE_HOME", 0o700


def home_path() -> Path:
    """`POSTERIOR_POLE_HOME`, or the platform's usual place."""
    return Path(os.environ.get(VARIABLE) or platformdirs.user_data_dir("posterior-pole", False))


def home() -> Path:
    """Created private to its owner."""
    folder = home_path()
    folder.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
    return folder
