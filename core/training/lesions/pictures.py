"""Read the pictures that the lesion model learns from: those with masks, and those with only a grade."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.masks import masked_photographs
from posterior_pole.imaging.compression import recompress
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.io.reader import read
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.terms import LESIONS

HELD_OUT = slice(2, None, 4)
"""These pictures of each source, in the order of their names, measure and calibrate the model."""
MIMICS = ["amd", "other_disease", "not_fundus"]
"""An eye with one of these may have haemorrhages or exudates, although its grade is 0."""


@dataclass(frozen=True, eq=False)
class Masked:
    """A framed picture with its mask, which numbers the kinds of lesion from 1."""

    name: str
    pixels: Pixels = field(repr=False)
    mask: NDArray[np.uint8] = field(repr=False)
    marked: tuple[bool, ...] = ()
    """For each kind, this says whether the picture's source marks it at all."""
    held_out: bool = False

    @property
    def source(self) -> str:
        return self.name.partition("_")[0].lower()

    def coarsened(self, framing: Framing) -> Masked:
        """Return the picture as it would look, had it been stored small and compressed."""
        small = np.asarray(
            cv2.resize(self.pixels, (framing.side,) * 2, interpolation=cv2.INTER_AREA), np.uint8
        )
        small = recompress("WEBP", small, framing.quality) if framing.quality else small
        return replace(self, pixels=enlarged(small, len(self.pixels)))


def enlarged(pixels: Pixels, side: int) -> Pixels:
    return np.asarray(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_CUBIC))


def read_masked(folder: Path, side: int) -> list[Masked]:
    """Read a folder of masks. A file's source is its name up to the first underscore.

    A source is taken to mark the kinds that appear in any of its masks, and to say nothing of the others.
    """
    pairs = sorted(masked_photographs(folder))
    pictures = list(prefetch(partial(_read_pair, side), pairs, cores(), 2 * cores()))
    masked = []
    for source in dict.fromkeys(picture.source for picture in pictures):
        group = [picture for picture in pictures if picture.source == source]
        marked = tuple(
            any((picture.mask == number).any() for picture in group) for number in range(1, len(LESIONS) + 1)
        )
        masked += [replace(one, marked=marked, held_out=one in group[HELD_OUT]) for one in group]
    if not any(all(picture.marked) and picture.held_out for picture in masked):
        raise LabelError(
            f"{folder}: no source there has three pictures and all four kinds of lesion; name its files "
            f"alike up to an underscore, and number {', '.join(LESIONS)} from 1 to 4 in its masks"
        )
    return masked


def _read_pair(side: int, pair: tuple[Path, Path]) -> Masked:
    photograph = read(pair[0])
    try:
        with Image.open(pair[1]) as image:
            numbers = np.asarray(image)
    except OSError as error:
        raise LabelError(f"{pair[1]}: it cannot be read ({error}); save it again as a PNG file") from None
    if numbers.shape != photograph.pixels.shape[:2] or numbers.dtype != np.uint8:
        raise LabelError(
            f"{pair[1]}: it does not fit {pair[0].name}; save it at that size, in one 8-bit channel"
        )
    framed, mask = frame(photograph, Framing(side, None)), np.zeros((side, side), np.uint8)
    window, retina = mask[framed.placement.frame.within(mask)], framed.placement.photograph.within(numbers)
    window[:] = cv2.resize(numbers[retina], window.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return Masked(pair[0].stem, framed.pixels, mask)


def healthy_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["dr_grade"] == 0) & ~(table[MIMICS] == 1).any(axis=1)]


def read_sample(rows: pd.DataFrame, most: int, seed: int) -> tuple[list[Pixels], list[UnreadableFileError]]:
    """Frame up to `most` pictures of each source as they are framed for grading."""

    def attempt(file: Path) -> Pixels | UnreadableFileError:
        try:
            return frame(file, Framing()).pixels
        except UnreadableFileError as error:
            return UnreadableFileError(error.name, error.cause)  # Its traceback would hold on to pixels.

    files = rows.sample(frac=1, random_state=seed).groupby("source").head(most)["file"]
    attempts = list(prefetch(attempt, files, cores(), 2 * cores()))
    errors = [item for item in attempts if isinstance(item, UnreadableFileError)]
    return [item for item in attempts if not isinstance(item, UnreadableFileError)], errors
