"""The uploaded files, byte for byte, each named after its content and never after a patient."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

ABANDONED_SECONDS = 3600


class Originals:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, file: str) -> Path:
        return self.folder / file

    @contextmanager
    def staged(self, content: bytes) -> Iterator[Callable[[str], None]]:
        """Write the content to the disk, and give a quick step that puts it in its place."""
        incoming = self.folder / "incoming"
        incoming.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(incoming)
        handle, name = tempfile.mkstemp(dir=incoming)

        def keep(file: str) -> None:
            self.path(file).parent.mkdir(exist_ok=True)
            Path(name).replace(self.path(file))
            _flush_folder(self.path(file).parent)

        try:
            with os.fdopen(handle, "wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(handle)
            yield keep
        finally:
            Path(name).unlink(missing_ok=True)


def file_for(digest: str, name: str) -> str:
    """The extension is kept so that other programs open the file."""
    suffix = PurePosixPath(name).suffix.lower()
    return f"{digest[:2]}/{digest}{suffix if re.fullmatch(r'[.][a-z][a-z0-9]{1,3}', suffix) else ''}"


def _clear_abandoned(incoming: Path) -> None:
    for file in incoming.iterdir():
        with suppress(FileNotFoundError):  # Another upload has just finished with it.
            if file.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                file.unlink()


def _flush_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
