"""The photographs that the demo offers."""

import os
from dataclasses import dataclass
from pathlib import Path

from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.io.folders import find_photographs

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
    if not folder.is_dir():
        raise PosteriorPoleError(f"{folder}: there is no such folder; check the path")
    files = find_photographs([folder])
    if not 0 < len(files) <= MOST:
        raise PosteriorPoleError(
            f"{folder}: it holds {len(files):,} pictures; name a folder of 1 to {MOST:,}"
        )
    return [Picture(file, os.fsencode(file.relative_to(folder)).decode(errors="replace")) for file in files]
