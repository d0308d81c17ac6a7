"""Hold labelled pictures, prepared as a paper's network takes them."""

import tempfile
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor

from posterior_pole.errors import UnreadableFileError
from posterior_pole.evaluation.cohorts import without_disease
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.paper_preprocessing import PREPARE
from posterior_pole.imaging.perceptual_hash import perceptual_hash, stack
from posterior_pole.inference.network_predictor import as_batch
from posterior_pole.progress import Track


def rows_for(task: str, table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that a paper trains on. The cataract paper leaves eyes with other diseases out."""
    if task == "cataract":
        return table[(table[task] == 1) | ((table[task] == 0) & without_disease(table))]
    return table[table[task].notna()]


@dataclass(frozen=True, eq=False)
class PictureDataset:
    pixels: NDArray[np.uint8]
    """The shape is `(n, side, side, 3)`. They are in a temporary file, so memory does not grow with them."""
    classes: Tensor
    perceptual_hashes: NDArray[np.uint8]

    @classmethod
    def read(
        cls, task: str, table: pd.DataFrame, framing: Framing, track: Track
    ) -> tuple[Self, list[UnreadableFileError]]:
        shape = PREPARE[task](np.zeros((framing.side, framing.side, 3), np.uint8)).shape
        with tempfile.TemporaryFile() as file:
            pixels = np.memmap(file, np.uint8, "w+", shape=(max(1, len(table)), *shape))
        classes: list[int] = []
        perceptual_hashes, errors = [], []
        rows = zip(table.index, table["file"], table[task], strict=True)
        for row, source, label in track(rows, total=len(table), description="Preparing pictures"):
            try:
                framed = frame(source, framing).pixels
            except UnreadableFileError as error:
                errors.append(error.in_row(row))
                continue
            pixels[len(classes)] = PREPARE[task](framed)
            classes.append(int(label))
            perceptual_hashes.append(perceptual_hash(framed))
        return cls(
            pixels[: len(classes)], torch.tensor(classes, dtype=torch.long), stack(perceptual_hashes)
        ), errors

    def batch(self, rows: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
        rows = rows.cpu()
        return as_batch(torch.tensor(self.pixels[rows.numpy()], device=device)), self.classes[rows].to(device)

    def balanced(self, size: int, generator: Generator) -> tuple[Tensor, Tensor]:
        """Draw a batch in which every class is equally likely."""
        weights = (1 / self.classes.bincount()[self.classes]).to(generator.device)
        return self.batch(torch.multinomial(weights, size, True, generator=generator), generator.device)
