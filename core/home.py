"""Find the user's data folder."""

import os
from pathlib import Path

import platformdirs

VARIABLE, PRIVATE = "POSTERIOR_POLE_HOME", 0o700


def home_path() -> Path:
    """Return the folder that `POSTERIOR_POLE_HOME` names, or else the platform's usual place."""
    return Path(os.environ.get(VARIABLE) or platformdirs.user_data_dir("posterior-pole", False))


def home() -> Path:
    """Return the data folder, creating it private to its owner if it does not exist."""
    folder = home_path()
    folder.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
    return folder
