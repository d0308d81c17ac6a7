"""Write files so that a power cut leaves each one either complete or as it was."""

import os
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT = ".draft-"


@contextmanager
def staged(content: bytes, folder: Path) -> Iterator[Callable[[Path], None]]:
    """Write the content to a draft in `folder`, and give a quick function that moves it to its path."""
    draft = folder / f"{DRAFT}{uuid.uuid4().hex}"

    def place(path: Path) -> None:
        make_folder(path.parent)
        draft.replace(path)
        flush_folder(path.parent)

    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            _flush(stream.fileno())
        yield place
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    make_folder(path.parent)
    with staged(content, path.parent) as place:
        place(path)


def make_folder(folder: Path) -> None:
    """Create the folder and its parents, so that they outlast a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        flush_folder(folder.parent)


def flush_folder(folder: Path) -> None:
    """Make the names of the folder's files outlast a power cut."""
    if os.name == "posix":  # Windows cannot open a folder.
        handle = os.open(folder, os.O_RDONLY)
        try:
            _flush(handle)
        finally:
            os.close(handle)


def _flush(handle: int) -> None:
    os.fsync(handle)
    if sys.platform == "darwin":  # On macOS, fsync leaves the data in the drive's own cache.
        import fcntl

        with suppress(OSError):  # Some file systems, such as a backup's network share, do not offer this.
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
