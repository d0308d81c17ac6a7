"""Hold a label table beside the features that the trunk made of its pictures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.disk import write_atomically
from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.imaging.perceptual_hash import stack
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.predictor import ModelPredictor
from posterior_pole.inference.summaries import FLAWS, P_MACULA
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.labels.tables import labelled
from posterior_pole.labels.vocabulary import LABELS
from posterior_pole.models.card_format_1 import EXTRACTOR as FORMAT_1_EXTRACTOR
from posterior_pole.models.pooling import FEATURES
from posterior_pole.models.weights import WeightsFile
from posterior_pole.progress import Track

TABLE, TENSORS = "table.parquet", "features.safetensors"
CAMERA = "camera_signature"
"""This column holds the signature of each picture's camera, as JSON."""
FIELD = "centred_on"
"""This column holds the landmark on which each picture is clearly centred, or ""."""


@dataclass(frozen=True, eq=False)
class FeatureDataset:
    """A label table, with each row's features `(cases, features)`, flaws and perceptual hash."""

    table: pd.DataFrame
    features: Tensor
    flaws: Sequence[Flaws]
    perceptual_hashes: NDArray[np.uint8]
    pixel_draws: Mapping[str, Floats] = field(default_factory=dict)
    """This holds `(cases, draws, classes)` for each task whose predictor needs the picture itself."""
    extractor: str = ""
    """This names the trunk and framing that made the features."""
    unreadable: tuple[str, ...] = ()
    """These errors are of stored cases that were left out, because they could not be embedded again."""

    @classmethod
    def collect(
        cls,
        table: pd.DataFrame,
        embeddings: Iterable[Embedding | UnreadableFileError],
        predictor: ModelPredictor | None = None,
    ) -> tuple[Self, list[UnreadableFileError]]:
        """Return the rows whose picture could be read, and the errors of the rest."""
        features, kept, flaws, hashes, errors = torch.empty(len(table), FEATURES), [], [], [], []
        extractor, cameras, maculae, centres = "", [], [], []
        draws: defaultdict[str, list[Floats]] = defaultdict(list)
        for row, embedding in enumerate(embeddings):
            if isinstance(embedding, UnreadableFileError):
                errors.append(embedding.in_row(table.index[row]))
                continue
            features[row], extractor = embedding.features, embedding.extractor
            kept.append(row)
            cameras.append(embedding.camera.to_json() if embedding.camera else None)
            maculae.append(embedding.macula_in_view)
            centres.append(str((embedding.anatomy and embedding.anatomy.sure_field) or ""))
            flaws.append(embedding.flaws)
            hashes.append(embedding.perceptual_hash)
            for task, drawn in (predictor.pixel_draws(embedding) if predictor else {}).items():
                draws[task].append(drawn)
        pixel_draws = {task: np.array(drawn) for task, drawn in draws.items()}
        added: dict[str, Any] = {CAMERA: np.array(cameras, object), P_MACULA: maculae, FIELD: centres}
        table = table.iloc[kept].assign(**added)
        return cls(table, features[kept], flaws, stack(hashes), pixel_draws, extractor), errors

    @classmethod
    def read(
        cls, labels: Path | str, table: pd.DataFrame, grader: Grader, track: Track
    ) -> tuple[Self, list[UnreadableFileError]]:
        """Embed a table's pictures, or raise `LabelError` if none of them can be read."""
        embeddings = grader.embed(table["file"])
        cases, errors = cls.collect(
            table,
            track(embeddings, total=len(table), description="Reading pictures"),
            grader.predictor,
        )
        if cases.table.empty:
            raise LabelError(f"{labels}: none of its pictures can be read, such as {errors[0]}")
        return cases, errors

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        kept = [
            "file",
            "split",
            "source",
            "patient",
            *LABELS,
            *({"date", "eye", CAMERA, P_MACULA, FIELD} & set(self.table)),
        ]
        flaws = pd.DataFrame(map(vars, self.flaws), self.table.index)
        write_atomically(folder / TABLE, self.table[kept].astype({"file": str}).join(flaws).to_parquet())
        tensors = {"features": self.features, "likenesses": torch.from_numpy(self.perceptual_hashes)}
        tensors["extractor"] = torch.tensor(list(self.extractor.encode()), dtype=torch.uint8)
        write_atomically(folder / TENSORS, WeightsFile.holding(TENSORS, tensors).content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        table, tensors = pd.read_parquet(folder / TABLE), WeightsFile.read(folder / TENSORS).tensors()
        flaws = [Flaws(*row) for row in table.reindex(columns=FLAWS, fill_value=False).to_numpy().tolist()]
        unknown = dict.fromkeys(LABELS.keys() - set(table), np.nan)  # Findings that are newer than the table.
        return cls(
            table.drop(columns=FLAWS, errors="ignore").assign(**unknown),
            tensors["features"],
            flaws,
            tensors["likenesses"].numpy(),
            extractor=bytes(tensors["extractor"].tolist()).decode()
            if "extractor" in tensors
            else FORMAT_1_EXTRACTOR,
        )

    def where(self, keep: pd.Series[bool] | NDArray[np.bool_]) -> FeatureDataset:
        rows = np.flatnonzero(keep).tolist()
        return replace(
            self,
            table=self.table.iloc[rows],
            features=self.features[rows],
            flaws=[self.flaws[row] for row in rows],
            perceptual_hashes=self.perceptual_hashes[rows],
            pixel_draws={task: draws[rows] for task, draws in self.pixel_draws.items()},
        )

    def __add__(self, other: FeatureDataset) -> FeatureDataset:
        table = pd.concat([self.table, other.table], ignore_index=True)
        return FeatureDataset(
            table,
            torch.cat([self.features, other.features]),
            [*self.flaws, *other.flaws],
            np.concatenate([self.perceptual_hashes, other.perceptual_hashes]),
            extractor=self.extractor,
            unreadable=self.unreadable + other.unreadable,
        )

    def split(self, name: str) -> FeatureDataset:
        return self.where(self.table["split"] == name)

    def labelled(self, task: str) -> tuple[Tensor, Tensor]:
        """Return the features and classes of the cases that have a label for the task."""
        known = self.where(self.table[task].notna())
        return known.features, torch.tensor(known.table[task].to_numpy(int))


def rows_to_score(path: Path | str, table: pd.DataFrame, split: str | None = None) -> pd.DataFrame:
    """Return the labelled rows of one data split, or of "all". By default, only `train` is left out."""
    rows = labelled(table)
    if split != "all":
        rows = rows[rows["split"] == split if split else rows["split"] != "train"]
    if rows.empty:
        present = ", ".join(sorted({name or "no split" for name in labelled(table)["split"]}))
        fix = (
            f"its labelled rows are in {present}, so choose one as the split"
            if present
            else "fill in some labels"
        )
        raise LabelError(f"{path}: it has no labelled row to score; {fix}")
    return rows
