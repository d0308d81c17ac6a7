"""Write the overlays of `grade --maps` without losing anybody's work."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

from PIL import Image
from rich.console import Console

from posterior_pole.cameras.profile import Profile
from posterior_pole.cli.terminal import plain, print_error
from posterior_pole.disk import write_atomically
from posterior_pole.errors import PosteriorPoleError, UnreadableFileError
from posterior_pole.imaging.io.reader import read
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.lesions.overlay import overlay
from posterior_pole.inference.result import Failure, Result
from posterior_pole.referral.decision import Decision

ENDING = "_lesions.jpg"
COMMENT = b"Lesions outlined by Posterior Pole"
"""This marks a file as an overlay, which a later run may replace and never grades."""


def is_overlay(file: Path) -> bool:
    if file.name.endswith(ENDING):
        with suppress(OSError), Image.open(file, formats=["JPEG"]) as image:
            return image.info.get("comment") == COMMENT
    return False


def without_overlays(files: Sequence[Path]) -> list[Path]:
    photographs = [file for file in files if not is_overlay(file)]
    if len(photographs) < len(files):
        print_error(f"overlays from an earlier run, which are not graded: {len(files) - len(photographs)}")
    return photographs


class MapWriter:
    """This writes the overlays into one folder, under the subfolders that their photographs are in."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        self.folder, self._written = folder, set[str]()
        self._problems: list[str] = []
        self._files = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100  Resolving follows links.
        levels = zip(*(file.parent.parts for file in self._files), strict=False)
        shared = list(takewhile(lambda names: len(set(names)) == 1, levels))
        self._shared_parts = max(1, len(shared))  # Files on two drives share nothing.
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise PosteriorPoleError(
                f"{folder}: it cannot be written ({error.strerror}); name another folder"
            ) from None

    def passing(
        self, outcomes: Iterable[Result | Failure], grader: Grader, profiles: Mapping[str, Profile]
    ) -> Iterator[Result | Failure]:
        """Yield each file's outcome once its overlay is written. `profiles` holds the dust by its version."""
        for file, outcome in zip(self._files, outcomes, strict=True):
            if isinstance(outcome, Result) and outcome.decision is not Decision.NOT_FUNDUS:
                profile = profiles[outcome.dust.profile] if outcome.dust else None
                try:
                    photograph = read(file)
                    lesions = grader.lesions_of(photograph, outcome, profile)
                    self._write(file, Image.fromarray(overlay(photograph.pixels, lesions)))
                except UnreadableFileError as error:
                    self._problems.append(f"no overlay for {error}")
                except OSError as error:
                    self._problems.append(
                        f"no overlay for {file}: it cannot be written in {self.folder} ({error.strerror}); "
                        "check the folder's free space and permissions"
                    )
            yield outcome

    def report(self) -> int:
        """Print what was written, and return the exit status, which is 1 if an overlay could not be."""
        left_out = len(self._files) - len(self._written)
        unfit = f" Files without one: {left_out}." if left_out else ""
        Console().print(plain(f"Overlays written in {self.folder}: {len(self._written)}.{unfit}"))
        for problem in self._problems:
            print_error(problem)
        return 1 if self._problems else 0

    def _write(self, file: Path, picture: Image.Image) -> None:
        folder = self.folder.joinpath(*file.parent.parts[self._shared_parts :])
        paths = (folder / f"{file.stem}{f'-{number}' if number > 1 else ''}{ENDING}" for number in count(1))
        path = next(filter(self._is_free, paths))
        content = io.BytesIO()
        picture.save(content, "JPEG", quality=92, subsampling=0, comment=COMMENT)
        write_atomically(path, content.getvalue())
        self._written.add(str(path).casefold())

    def _is_free(self, path: Path) -> bool:
        return str(path).casefold() not in self._written and (not path.exists() or is_overlay(path))
