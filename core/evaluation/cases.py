"""Labelled pictures as the heads see them: features beside labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.disk import write_whole
from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.imaging.flaws import Flaws
from posterior_pole.imaging.likeness import stack
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.measures import Floats
from posterior_pole.inference.sampler import Sampler
from posterior_pole.inference.scores import FLAWS
from posterior_pole.labels.reading import labelled
from posterior_pole.labels.vocabulary import LABELS
from posterior_pole.models.pooling import FEATURES
from posterior_pole.models.weights import WeightsFile
from posterior_pole.progress import Track

TABLE, TENSORS = "table.parquet", "features.safetensors"


@dataclass(frozen=True, eq=False)
class Cases:
    """Row for row: a label table, `(cases, features)`, and each picture's flaws and likeness."""

    table: pd.DataFrame
    features: Tensor
    flaws: Sequence[Flaws]
    likenesses: NDArray[np.uint8]
    draws: Floats | None = None
    """`(cases, draws, classes)`, if they were read for a paper's network."""

    @classmethod
    def collect(
        cls,
        table: pd.DataFrame,
        embeddings: Iterable[Embedding | UnreadableFileError],
        sampler: Sampler | None = None,
    ) -> tuple[Self, list[UnreadableFileError]]:
        """The rows whose picture could be read, and the errors of the rest."""
        features, kept, flaws, likenesses, errors = torch.empty(len(table), FEATURES), [], [], [], []
        draws = []
        for row, embedding in enumerate(embeddings):
            if isinstance(embedding, UnreadableFileError):
                errors.append(embedding.in_row(table.index[row]))
            else:
                features[row] = embedding.features
                kept.append(row)
                flaws.append(embedding.flaws)
                likenesses.append(embedding.likeness)
                if sampler and embedding.pixels is not None:
                    draws.append(sampler(embedding.pixels))
        return cls(
            table.iloc[kept], features[kept], flaws, stack(likenesses), np.array(draws) if sampler else None
        ), errors

    @classmethod
    def read(
        cls, labels: Path | str, table: pd.DataFrame, grader: Grader, track: Track
    ) -> tuple[Self, list[UnreadableFileError]]:
        """Those of a table's pictures that can be read; there must be some."""
        embeddings = grader.embed(table["file"])
        cases, errors = cls.collect(
            table, track(embeddings, total=len(table), description="Reading pictures"), grader.sampler
        )
        if cases.table.empty:
            raise LabelError(f"{labels}: none of its pictures can be read, such as {errors[0]}")
        return cases, errors

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        kept = ["file", "split", "source", "patient", *LABELS, *({"date"} & set(self.table))]
        flaws = pd.DataFrame(map(vars, self.flaws), self.table.index)
        write_whole(folder / TABLE, self.table[kept].astype({"file": str}).join(flaws).to_parquet())
        tensors = {"features": self.features, "likenesses": torch.from_numpy(self.likenesses)}
        write_whole(folder / TENSORS, WeightsFile.holding(TENSORS, tensors).content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        table, tensors = pd.read_parquet(folder / TABLE), WeightsFile.read(folder / TENSORS).tensors()
        flaws = [Flaws(*row) for row in table[FLAWS].to_numpy().tolist()]
        return cls(table.drop(columns=FLAWS), tensors["features"], flaws, tensors["likenesses"].numpy())

    def where(self, keep: "pd.Series[bool] | NDArray[np.bool_]") -> "Cases":
        rows = np.flatnonzero(keep).tolist()
        flaws = [self.flaws[row] for row in rows]
        return Cases(
            self.table.iloc[rows],
            self.features[rows],
            flaws,
            self.likenesses[rows],
            None if self.draws is None else self.draws[rows],
        )

    def __add__(self, other: "Cases") -> "Cases":
        table = pd.concat([self.table, other.table], ignore_index=True)
        return Cases(
            table,
            torch.cat([self.features, other.features]),
            [*self.flaws, *other.flaws],
            np.concatenate([self.likenesses, other.likenesses]),
        )

    def split(self, name: str) -> "Cases":
        return self.where(self.table["split"] == name)

    def labelled(self, task: str) -> tuple[Tensor, Tensor]:
        """The features and classes of the cases whose label for the task is known."""
        known = self.where(self.table[task].notna())
        return known.features, torch.tensor(known.table[task].to_numpy(int))


def rows_to_score(path: Path, table: pd.DataFrame, split: str | None = None) -> pd.DataFrame:
    """The labelled rows of one split, or of "all"; by default, all but `train`."""
    rows = labelled(table)
    if split != "all":
        rows = rows[rows["split"] == split if split else rows["split"] != "train"]
    if rows.empty:
        there = ", ".join(sorted({one or "no split" for one in labelled(table)["split"]}))
        fix = f"its labelled rows are in {there}, so choose with --split" if there else "fill in some labels"
        raise LabelError(f"{path}: it has no labelled row to score; {fix}")
    return rows
