"""Hold labelled pictures, prepared as a paper's network takes them."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor

from posterior_pole.errors import PosteriorPoleError, UnreadableFileError
from posterior_pole.evaluation.cohorts import cataract_or_normal
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.paper_preprocessing import PREPARE
from posterior_pole.imaging.perceptual_hash import perceptual_hash, stack
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.network_predictor import as_batch
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.progress import Track


def rows_for(task: str, table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that a paper trains on."""
    return table[cataract_or_normal(table) if task == "cataract" else table[task].notna()]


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

        def prepare(row: int) -> tuple[Pixels, bytes] | UnreadableFileError:
            try:
                framed = frame(table["file"].iloc[row], framing).pixels
            except UnreadableFileError as error:
                return error.in_row(table.index[row])
            return PREPARE[task](framed), perceptual_hash(framed)

        rows = zip(prefetch(prepare, range(len(table)), cores(), 2 * cores()), table[task], strict=True)
        for prepared, label in track(rows, total=len(table), description="Preparing pictures"):
            if isinstance(prepared, UnreadableFileError):
                errors.append(prepared)
                continue
            pixels[len(classes)] = prepared[0]
            classes.append(int(label))
            perceptual_hashes.append(prepared[1])
        return cls(
            pixels[: len(classes)], torch.tensor(classes, dtype=torch.long), stack(perceptual_hashes)
        ), errors

    @property
    def shares(self) -> Tensor:
        """Return weights for the pictures that sum to 1, and give every class the same."""
        weights = 1 / self.classes.bincount()[self.classes]
        return weights / weights.sum()

    def sample(self, most: int, of_each_class: bool = False) -> PictureDataset:
        """Return at most this many pictures, which are the same on every call."""
        order = torch.randperm(len(self.classes), generator=Generator().manual_seed(0))
        groups = self.classes[order] if of_each_class else torch.zeros_like(order)
        rows = torch.cat([order[groups == group][:most] for group in torch.unique(groups)])
        return PictureDataset(self.pixels[rows.numpy()], self.classes[rows], stack([]))

    def balanced(self, size: int, device: torch.device) -> Callable[[Generator], tuple[Tensor, Tensor]]:
        """Put the pictures on the device, and return what draws a batch with every class equally likely."""
        try:
            pixels = torch.from_numpy(self.pixels).to(device)
        except torch.OutOfMemoryError:
            raise PosteriorPoleError(
                f"The pictures need {self.pixels.nbytes / 1e9:.1f} GB of the GPU's memory; "
                "free some, train on fewer, or choose the CPU."
            ) from None
        classes, bounds = self.classes.to(device), self.shares.double().cumsum(0)[:-1].float().to(device)

        def draw(generator: Generator) -> tuple[Tensor, Tensor]:
            rows = torch.searchsorted(bounds, torch.rand(size, generator=generator, device=device))
            return as_batch(pixels.index_select(0, rows)), classes.index_select(0, rows)

        return draw
