"""Read the files in a zip one at a time, in memory and within limits."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.io.folders import is_junk
from posterior_pole.imaging.io.reader import Upload
from posterior_pole.imaging.pixels import MAX_BYTES, RefusalError, require_size

SUFFIX = ".zip"
MOST_FILES = 10_000
MOST_GROWTH = 100
"""A zip may unpack to this many times its own size, or to `MAX_BYTES` if that is more."""
ENCRYPTED, UTF_8_NAME = 0x1, 0x800
UNPACK_IT = "unpack it, and give the photographs themselves"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


def is_zip(name: str) -> bool:
    """Go by the name, since office documents are zips too, and their pictures are not photographs."""
    return name.lower().endswith(SUFFIX)


class Archive:
    """This gives each file of a zip, or the reason why that file cannot be had.

    A file is named as if the zip had been unpacked into a folder of its own name. Opening raises
    `RefusalError` if the zip as a whole cannot be used.
    """

    def __init__(self, name: str, stream: BinaryIO) -> None:
        self._folder, size = name[: -len(SUFFIX)], stream.seek(0, io.SEEK_END)
        try:
            self._zip = zipfile.ZipFile(stream)
        except _DAMAGE:
            raise RefusalError("it is not a whole zip; copy or export it again") from None
        self._entries = [entry for entry in self._zip.infolist() if _may_be_photograph(entry)]
        if not self._entries:
            raise RefusalError("it holds no photographs; check that it is the right zip")
        if len(self._entries) > MOST_FILES:
            raise RefusalError(f"it holds more than {MOST_FILES:,} files; {UNPACK_IT}")
        if sum(entry.file_size for entry in self._entries) > max(MAX_BYTES, MOST_GROWTH * size):
            raise RefusalError(f"it unpacks to more than {MOST_GROWTH} times its size; {UNPACK_IT}")
        if any(entry.flag_bits & ENCRYPTED for entry in self._entries):
            raise RefusalError(f"it has a password; {UNPACK_IT}")

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Upload | UnreadableFileError]:
        for entry in sorted(self._entries, key=_path_of):
            name = "/".join([self._folder, *_path_of(entry)])
            try:
                yield Upload(name, self._content(entry))
            except RefusalError as refusal:
                yield UnreadableFileError(name, str(refusal))

    def _content(self, entry: zipfile.ZipInfo) -> bytes:
        if is_zip(entry.filename):
            raise RefusalError(f"it is a zip within a zip; {UNPACK_IT}")
        require_size(entry.file_size)
        # Python puts no limit on what the other methods unpack from one read.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise RefusalError(f"its zip is compressed by a method other than Deflate; {UNPACK_IT}")
        try:
            with self._zip.open(entry) as stream:
                return stream.read(entry.file_size)
        except _DAMAGE:
            raise RefusalError("it is damaged within its zip; copy or export the zip again") from None


def _may_be_photograph(entry: zipfile.ZipInfo) -> bool:
    parts = _path_of(entry)
    if not parts or entry.filename.endswith(("/", "\\")):
        return False
    return not (is_junk(parts[-1], True) or any(is_junk(folder, False) for folder in parts[:-1]))


def _path_of(entry: zipfile.ZipInfo) -> list[str]:
    name = entry.filename
    if not entry.flag_bits & UTF_8_NAME:
        with suppress(UnicodeError):  # Some programs write UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return [part for part in re.split(r"[/\\]", name) if part.strip(".")]
