"""Find the picture that a table's cell names, with or without its folder and extension."""

import os
import unicodedata
from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from posterior_pole.imaging.io.folders import is_junk

MOST_FOLDERS = 20_000


class PictureIndex:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def named(self, cell: str) -> list[Path]:
        """The file at that path, or else each one under the folder whose path ends so."""
        if os.path.isfile(self.folder / cell):  # noqa: PTH113  Path.is_file raises on a name that is too long.
            return [self.folder / cell]
        *folders, name = PurePosixPath(_folded(cell.replace("\\", "/"))).parts or [""]
        found = self._by_name.get(name, [])
        return [file for file in found if not folders or _folded(file.parent.name) == folders[-1]]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for parent, folders, names in islice(os.walk(self.folder), MOST_FOLDERS):
            folders[:] = sorted(name for name in folders if not is_junk(name, False))
            for file in (Path(parent, name) for name in sorted(names) if not is_junk(name, True)):
                for key in {_folded(file.name), _folded(file.stem)}:
                    index[key].append(file)
        return index


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
