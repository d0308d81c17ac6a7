"""Labelled pictures as the heads see them: features beside labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.flaws import Flaws
from posterior_pole.inference.embedding import Embedding
from posterior_pole.models.pooling import FEATURES, pool


@dataclass(frozen=True, eq=False)
class Cases:
    """Row for row: a label table, `(cases, features)`, and each picture's flaws."""

    table: pd.DataFrame
    features: Tensor
    flaws: Sequence[Flaws]

    @classmethod
    def collect(
        cls, table: pd.DataFrame, embeddings: Iterable[Embedding | UnreadableFileError]
    ) -> tuple[Self, list[UnreadableFileError]]:
        """The rows whose picture could be read, and the errors of the rest."""
        features, kept, flaws, errors = torch.empty(len(table), FEATURES), [], [], []
        for row, embedding in enumerate(embeddings):
            if isinstance(embedding, UnreadableFileError):
                errors.append(embedding)
            else:
                features[row] = pool(embedding.feature_map)
                kept.append(row)
                flaws.append(embedding.flaws)
        return cls(table.iloc[kept], features[kept], flaws), errors

    def where(self, keep: "pd.Series[bool] | NDArray[np.bool_]") -> "Cases":
        rows = np.flatnonzero(keep).tolist()
        return Cases(self.table.iloc[rows], self.features[rows], [self.flaws[row] for row in rows])

    def __add__(self, other: "Cases") -> "Cases":
        table = pd.concat([self.table, other.table], ignore_index=True)
        return Cases(table, torch.cat([self.features, other.features]), [*self.flaws, *other.flaws])

    def split(self, name: str) -> "Cases":
        return self.where(self.table["split"] == name)

    def labelled(self, task: str) -> tuple[Tensor, Tensor]:
        """The features and classes of the cases whose label for the task is known."""
        known = self.where(self.table[task].notna())
        return known.features, torch.tensor(known.table[task].to_numpy(int))
