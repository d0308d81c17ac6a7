"""Write the CSV file of `grade` or `export` without losing anybody's work."""

import csv
import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from posterior_pole.disk import write_atomically, writing_errors
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.identity import Eye
from posterior_pole.inference.table import COLUMNS, TEXT_COLUMNS, RowWriter
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import SEVERITIES

WORDS = {
    "cataract_severity": tuple(SEVERITIES),
    "eye": tuple(Eye),
    "eye_seen": tuple(Eye),
    "precision": ("int8", "bf16", "fp16", "fp32"),
}
"""Each of these columns holds one of a few words, or nothing."""


@contextmanager
def reserve_output(path: Path | None) -> Iterator[None]:
    """Keep other runs away from the file. Enter this first, since loading a model takes a while."""
    if path is None or _is_special(path):
        yield
        return
    lock = FileLock(_hidden_sibling(path, "lock"), blocking=False)
    with _explain_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def open_output(path: Path) -> Iterator[RowWriter]:
    """Start the file afresh, unless it holds anything but grades exactly as an earlier run left them."""
    with _explain_errors(path):
        checksum = _hidden_sibling(path, "sha256")
        if path.is_file():
            _require_untouched(path, checksum)
        with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream:
            checksum.unlink(missing_ok=True)
            try:
                yield RowWriter(stream)
            finally:
                if path.is_file():
                    checksum.write_text(_sha256(path))


def replace_output(path: Path, content: bytes) -> None:
    """Write the whole file at once, unless it holds anything but what an earlier run left there."""
    with reserve_output(path), _explain_errors(path):
        checksum = _hidden_sibling(path, "sha256")
        is_ours = path.is_file() and checksum.exists() and checksum.read_text() == _sha256(path)
        if _is_special(path) or (path.exists() and path.stat().st_size and not is_ours):
            raise PosteriorPoleError(
                f"{path}: it is not an export as this command left it; name another file, or delete this one"
            )
        write_atomically(path, content)
        checksum.write_text(_sha256(path))


def _require_untouched(path: Path, checksum: Path) -> None:
    with path.open("rb") as stream:
        start = stream.read(200)
    if not start:
        return
    if not all(name.encode() in start for name in COLUMNS[:3]):
        raise PosteriorPoleError(f"{path}: it holds something other than grades; name another file")
    # A copy, or the output of a run that was killed, has no checksum.
    untouched = checksum.read_text() == _sha256(path) if checksum.exists() else _has_our_form(path)
    if not untouched:
        raise PosteriorPoleError(
            f"{path}: it has been edited since its grades were written; name another file, or delete this one"
        )


def _has_our_form(path: Path) -> bool:
    """Return whether the file has our columns, or an earlier release's, and only cells as we write them."""
    with suppress(ValueError, csv.Error):
        header, *rows = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""))
        is_our_header = "error" in header and tuple(header) == COLUMNS[: len(header)]
        return is_our_header and all(_is_our_row(dict(zip(header, row, strict=True))) for row in rows)
    return False


def _is_our_row(row: dict[str, str]) -> bool:
    numbers = [cell for name, cell in row.items() if cell and name not in TEXT_COLUMNS]
    is_error = Decision(row["decision"]) is Decision.ERROR
    if any(row.get(name) and row[name] not in words for name, words in WORDS.items()):
        return False
    return is_error == bool(row["error"]) and all(cell == f"{float(cell):.6g}" for cell in numbers)


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _hidden_sibling(path: Path, suffix: str) -> Path:
    target = path.resolve()
    return target.parent / f".{target.name}.{suffix}"


def _is_special(path: Path) -> bool:
    """Return whether the path is a pipe, a device such as /dev/stdout, or a folder."""
    return path.exists() and not path.is_file()


@contextmanager
def _explain_errors(path: Path) -> Iterator[None]:
    with writing_errors(path):
        try:
            yield
        except Timeout:
            raise PosteriorPoleError(f"{path}: another run is writing to it; name another file") from None
