"""Write files so that a power cut leaves each one either complete or as it was, and remove them surely."""

import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from posterior_pole.errors import PosteriorPoleError

DRAFT = ".draft-"
IN_USE_SECONDS = 5
IN_USE_ON_WINDOWS = {5, 32, 33, 145}
"""These are access denied, a sharing violation, a lock violation, and a folder that is not yet empty."""


def _is_in_use(error: BaseException) -> bool:
    """Python's `open` reports a file in use on Windows as a plain PermissionError, without the number."""
    is_in_use = isinstance(error, PermissionError) or getattr(error, "winerror", None) in IN_USE_ON_WINDOWS
    return sys.platform == "win32" and is_in_use


# Windows cannot replace or delete a file while another process, such as a virus scanner, has it open.
_once_free = retry(
    retry=retry_if_exception(_is_in_use),
    stop=stop_after_delay(IN_USE_SECONDS),
    wait=wait_random(0.01, 0.1),
    reraise=True,
)


@_once_free
def move(source: Path, target: Path) -> None:
    source.replace(target)


@_once_free
def remove_file(path: Path) -> None:
    path.unlink(missing_ok=True)


@_once_free
def remove_folder(folder: Path) -> None:
    """Remove the folder, if it is there, or raise `OSError`. Nothing is ever left behind in silence."""
    if folder.exists():
        shutil.rmtree(folder)


@_once_free
def read_replaceable(path: Path) -> bytes:
    """Read a file that another process may be replacing at this moment."""
    return path.read_bytes()


@contextmanager
def staged(content: bytes, folder: Path) -> Iterator[Callable[[Path], None]]:
    """Write the content to a draft in `folder`, and give a quick function that moves it to its path."""
    draft = folder / f"{DRAFT}{uuid.uuid4().hex}"

    def place(path: Path) -> None:
        make_folder(path.parent)
        move(draft, path)
        flush_folder(path.parent)

    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            _flush(stream.fileno())
        yield place
    finally:
        remove_file(draft)


@contextmanager
def writing_errors(path: Path, kind: type[PosteriorPoleError] = PosteriorPoleError) -> Iterator[None]:
    """Explain a failure to write to a place that the user has named."""
    try:
        yield
    except OSError as error:
        raise kind(
            f"{path}: it cannot be written ({error.strerror}); check its name, permissions and free space"
        ) from None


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
