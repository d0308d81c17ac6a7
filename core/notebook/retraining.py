"""Retrain a model's heads on a DataFrame of labels."""

import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import pandas as pd

from posterior_pole.inference.grader import Grader
from posterior_pole.labels.splits import rows_to_train_on
from posterior_pole.notebook.labels import Labels, read_given, warn_of
from posterior_pole.options import Recipe
from posterior_pole.progress import untracked, with_bar
from posterior_pole.training.retrain import pipeline
from posterior_pole.training.retrain.wording import describe_comparison


@dataclass(frozen=True, eq=False)
class Retraining:
    """This says where the new model is, and how it compares with the old one on the validation set."""

    folder: Path
    verdict: str
    explanation: str
    comparison: pd.DataFrame = field(repr=False)
    errors: list[str]

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self.verdict)}.</b> {escape(self.explanation)}</p>{self.comparison.to_html()}"


def retrain(
    labels: Labels,
    output: str | os.PathLike[str],
    grader: Grader | None = None,
    *,
    pictures: str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Retraining:
    """Update a grader's heads as `train --recipe heads` does, and save the model in a new or empty folder.

    Without a `split` column, a third of the patients are set aside to calibrate and compare on.
    """
    name, table, reading = read_given(labels, pictures)
    old, track = grader or Grader(), with_bar if progress else untracked
    data = pipeline.TrainingData.to_read(name, rows_to_train_on(table, seed), old, track)
    _, comparison, errors = pipeline.retrain(
        data, Recipe.HEADS, {"seed": seed}, old, Path(output), track=track
    )
    warn_of(reading, errors)
    text = describe_comparison(comparison)
    return Retraining(
        Path(output),
        text.headline,
        f"{text.explanation} {text.basis} {text.thresholds}",
        pd.DataFrame(text.rows, columns=list(text.header)).set_index(text.header[0]),
        list(map(str, errors)),
    )
