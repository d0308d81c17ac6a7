"""The user's data folder."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """`POSTERIOR_POLE_HOME` or the platform's usual place, created private to its owner."""
    folder = Path(
        os.environ.get("POSTERIOR_POLE_HOME") or platformdirs.user_data_dir("posterior-pole", False)
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
