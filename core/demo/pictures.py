"""The photographs that the demo offers."""

import os
from dataclasses import dataclass
from pathlib import Path

from posterior_pole.errors import PosteriorPoleError
from posterior_pole.home import home_path
from posterior_pole.imaging.folders import find_photographs

VARIABLE = "POSTERIOR_POLE_DEMO_FOLDER"
MOST = 1000


@dataclass(frozen=True)
class Picture:
    file: Path
    name: str
    credit: str = ""


HEALTHY = Picture(
    Path(__file__).with_name("retina.jpg"), "A healthy retina", "Photograph: Mikael Häggström, CC0"
)


def offered() -> list[Picture]:
    """The one that we ship, then the speaker's own."""
    folder = os.environ.get(VARIABLE)
    return [HEALTHY, *(in_folder(Path(folder)) if folder else ())]


def in_folder(folder: Path) -> list[Picture]:
    files = find_photographs([folder]) if folder.is_dir() else []
    if not 0 < len(files) <= MOST:
        raise PosteriorPoleError(
            f"{folder}: it holds {len(files):,} pictures; name a folder of 1 to {MOST:,}"
        )
    return [Picture(file, os.fsencode(file.relative_to(folder)).decode(errors="replace")) for file in files]


def require_apart_from_clinic(folder: Path) -> None:
    if any(one.file.resolve().is_relative_to(home_path().resolve()) for one in in_folder(folder)):
        raise PosteriorPoleError(
            f"{folder}: it leads to the clinic's own data; name a folder of pictures to show"
        )
