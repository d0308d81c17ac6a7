"""Write so that a power cut leaves a file whole, or as it was."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT = ".draft-"


@contextmanager
def staged(content: bytes, folder: Path) -> Iterator[Callable[[Path], None]]:
    """Write the content to the disk in `folder`, and give a quick step that puts it in its place."""
    draft = folder / f"{DRAFT}{uuid.uuid4().hex}"

    def place(path: Path) -> None:
        make_folder(path.parent)
        draft.replace(path)
        flush_folder(path.parent)

    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        yield place
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    make_folder(path.parent)
    with staged(content, path.parent) as place:
        place(path)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        flush_folder(folder.parent)


def flush_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
