"""List the files to grade under the paths that a user gave."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

# Only what is surely no photograph is passed over. A format that we cannot read, such as HEIC,
# must come out as an error: skipped in silence, that eye would never be looked at.
JUNK = {"thumbs.db", "desktop.ini", "dicomdir", "__macosx"}
DOCUMENTS = (".csv", ".tsv", ".txt", ".md", ".json", ".xml", ".xmp", ".xls", ".xlsx", ".ini", ".log")


def find_photographs(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """List the named files, and the files in the named folders at any depth, once each in name order."""
    seen: set[Path] = set()
    return [file for path in paths for file in _walk(Path(path), seen)]


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    # Links to folders are resolved, since they may loop. A link to a file keeps its own name.
    target = (
        Path(os.path.realpath(path.parent), path.name) if _is_file(path) else Path(os.path.realpath(path))
    )
    if target in seen:
        return
    seen.add(target)
    try:
        children = sorted(path.iterdir())
    except OSError:  # It is a file, or a path whose fault `read` will report.
        yield path
        return
    for child in children:
        if not is_junk(child.name, _is_file(child)):
            yield from _walk(child, seen)


def is_junk(name: str, is_file: bool) -> bool:
    """Return whether a name is that of a hidden file, a system file or a document."""
    name = name.lower()
    return name.startswith(".") or name in JUNK or (name.endswith(DOCUMENTS) and is_file)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Path.is_file raises where permission is denied.
