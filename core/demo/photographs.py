"""List the photographs that the demo offers."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.io.folders import find_photographs

FOLDER_VARIABLE = "POSTERIOR_POLE_DEMO_FOLDER"
MAX_PHOTOGRAPHS = 1000


@dataclass(frozen=True)
class DemoPhotograph:
    file: Path
    name: str
    credit: str = ""


HEALTHY = DemoPhotograph(
    Path(__file__).with_name("retina.jpg"), "A healthy retina", "Photograph: Mikael Häggström, CC0"
)
HEALTHY_DISC = (0.16, 0.46)
"""The centre of its optic disc, in shares of its width and height."""


@cache
def demo_photographs() -> list[DemoPhotograph]:
    """Return the photograph that ships with the package, then the speaker's own."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return [HEALTHY, *(photographs_in(Path(folder)) if folder else ())]


def photographs_in(folder: Path) -> list[DemoPhotograph]:
    if not folder.is_dir():
        raise PosteriorPoleError(f"{folder}: there is no such folder; check the path")
    files = find_photographs([folder])
    if not 0 < len(files) <= MAX_PHOTOGRAPHS:
        raise PosteriorPoleError(
            f"{folder}: it holds {len(files):,} photographs; name a folder of 1 to {MAX_PHOTOGRAPHS:,}"
        )
    return [
        DemoPhotograph(file, os.fsencode(file.relative_to(folder)).decode(errors="replace")) for file in files
    ]
