"""The uploaded files, byte for byte, each named after its content and never after a patient."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from posterior_pole.disk import make_folder, staged

PHOTOGRAPHS = "photographs"
ABANDONED_SECONDS = 3600


class Originals:
    def __init__(self, store: Path) -> None:
        self.folder = store / PHOTOGRAPHS
        self._incoming = self.folder / "incoming"

    def path(self, file: str) -> Path:
        return self.folder / file

    @contextmanager
    def staged(self, content: bytes) -> Iterator[Callable[[str], None]]:
        """Write the content to the disk, and give a quick step that keeps it as a file."""
        make_folder(self._incoming)
        self._clear_abandoned()
        with staged(content, self._incoming) as place:
            yield lambda file: place(self.path(file))

    def _clear_abandoned(self) -> None:
        """What a crash left half way in."""
        for file in self._incoming.glob("*"):
            with suppress(FileNotFoundError):  # Another upload has just finished with it.
                if file.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    file.unlink()


def file_for(digest: str, name: str) -> str:
    """The extension is kept so that other programs open the file."""
    suffix = PurePosixPath(name).suffix.lower()
    return f"{digest[:2]}/{digest}{suffix if re.fullmatch(r'[.][a-z][a-z0-9]{1,3}', suffix) else ''}"
