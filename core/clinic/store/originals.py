"""Keep the uploaded files byte for byte, each named after its content and never after a patient."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from posterior_pole.disk import make_folder, remove_file, staged

PHOTOGRAPHS = "photographs"
ABANDONED_SECONDS = 600
"""No upload takes this long to be stored, so an older draft was left by a crash."""


class Originals:
    def __init__(self, store: Path) -> None:
        self.folder = store / PHOTOGRAPHS
        self._incoming = self.folder / "incoming"

    def path(self, file: str) -> Path:
        return self.folder / file

    def exist(self) -> bool:
        return any(self.folder.glob("??/*"))

    @contextmanager
    def staged(self, content: bytes) -> Iterator[Callable[[str], None]]:
        """Write the content to a draft, and give a quick function that keeps it under a file name."""
        make_folder(self._incoming)
        self.remove_drafts()
        with staged(content, self._incoming) as place:
            yield lambda file: place(self.path(file))

    def remove_drafts(self) -> None:
        """Remove the drafts that a crash left behind."""
        for file in self._incoming.glob("*"):
            with suppress(FileNotFoundError):  # Another upload has just finished with it.
                if file.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    remove_file(file)


def file_for(digest: str, name: str) -> str:
    """Return an original's path within the folder. It keeps its extension, so that other programs open it."""
    suffix = PurePosixPath(name).suffix.lower()
    return f"{digest[:2]}/{digest}{suffix if re.fullmatch(r'[.][a-z][a-z0-9]{1,3}', suffix) else ''}"
