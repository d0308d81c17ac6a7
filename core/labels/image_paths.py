"""Find the picture that a table's cell names, with or without its folders and extension."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath

from posterior_pole.imaging.io.folders import is_junk

MAX_FOLDERS = 20_000
PICTURE_EXTENSION = re.compile(r"\.(jpe?g|png|tiff?|bmp|webp|jp2|ppm|gif|dcm)", re.I)


class PictureIndex:
    """The pictures under one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, cell: str) -> list[Path]:
        """Return the file at the path in a cell, or else every file whose path ends with the cell's."""
        path = cell.replace("\\", "/")
        for spelling in (cell, path):
            if os.path.isfile(self.folder / spelling):  # noqa: PTH113  Path.is_file raises on a long name.
                return [self.folder / spelling]
        *folders, name = PurePosixPath(_fold(path)).parts or [""]
        is_absolute = bool(PureWindowsPath(cell).anchor)
        return [
            file
            for file, inside, whole in self._files_by_name.get(name, [])
            # An absolute path may be another computer's, so it need only agree from this folder down.
            if _ends_with(whole, folders) or (is_absolute and _ends_with(folders, inside or whole[-1:]))
        ]

    def unlisted(self, cells: Iterable[str]) -> list[str]:
        """Return the pictures that no cell names, as paths from the folder."""
        listed = {Path(os.path.normpath(file.absolute())) for cell in cells for file in self.find(cell)}
        listed_extensions = {file.suffix.lower() for file in listed}
        return [
            file.relative_to(self.folder).as_posix()
            for file in self._files
            if (PICTURE_EXTENSION.fullmatch(file.suffix) or file.suffix.lower() in listed_extensions)
            and Path(os.path.normpath(file.absolute())) not in listed
        ]

    @cached_property
    def _files(self) -> list[Path]:
        files = []
        for parent, folders, names in islice(os.walk(self.folder), MAX_FOLDERS):
            folders[:] = sorted(name for name in folders if not is_junk(name, is_file=False))
            files += [Path(parent, name) for name in sorted(names) if not is_junk(name, is_file=True)]
        return files

    @cached_property
    def _files_by_name(self) -> dict[str, list[tuple[Path, list[str], list[str]]]]:
        """Index each file by name and by stem, with its folders below this one and from the root."""
        index, above = defaultdict(list), [_fold(part) for part in self.folder.resolve().parts]
        for file in self._files:
            inside = [_fold(part) for part in file.parts[len(self.folder.parts) : -1]]
            for name in {_fold(file.name), _fold(file.stem)}:
                index[name].append((file, inside, above + inside))
        return index


def _ends_with(parts: list[str], ending: list[str]) -> bool:
    return not ending or parts[-len(ending) :] == ending


def _fold(name: str) -> str:
    """Normalise a name, so that letter case and the way accents are stored make no difference."""
    return unicodedata.normalize("NFC", name).lower()
