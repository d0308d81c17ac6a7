"""Score a model against a DataFrame of labels."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from posterior_pole.evaluation.dataset import CAMERA, rows_to_score
from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.summaries import inputs_of_many
from posterior_pole.labels.report import describe
from posterior_pole.notebook.labels import Labels, read_given, warn_of
from posterior_pole.progress import untracked, with_bar
from posterior_pole.reporting.chapters import left_out
from posterior_pole.reporting.evidence import Evidence, gather_evidence
from posterior_pole.reporting.performance import group_figures


@dataclass(frozen=True, eq=False)
class Report:
    """This holds the figures of the grader's method. A notebook shows it as its summary."""

    summary: pd.DataFrame
    """This has a row for each data split, and for each source within it."""
    predictions: pd.DataFrame = field(repr=False)
    """This has each scored photograph's labels, probabilities and decision, under the caller's index."""
    groups: dict[str, Evaluation] = field(repr=False)
    """This has every figure of each row of the summary, with its confidence interval."""
    errors: list[str]
    _evidence: Evidence = field(repr=False)
    _notes: list[str] = field(repr=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the JSON file and the HTML report that the `evaluate` command writes."""
        self._evidence.save(Path(folder), self._notes)

    def _repr_html_(self) -> str:
        return self.summary.to_html(float_format="{:.3f}".format, na_rep="-")


def evaluate(
    labels: Labels,
    grader: Grader | None = None,
    *,
    pictures: str | os.PathLike[str] | None = None,
    split: str | None = None,
    noise: int = 0,
    damage: int = 0,
    progress: bool = True,
) -> Report:
    """Score a grader against labels, as the `evaluate` command does, and warn of any row that is left out.

    By default every data split but `train` is scored. A patient whom the model was trained on never is.
    """
    name, table, reading = read_given(labels, pictures)
    grader, track = grader or Grader(), with_bar if progress else untracked
    evidence = gather_evidence(name, rows_to_score(name, table, split), grader, track, noise, damage)
    warn_of(reading, [left_out(evidence.scored), *evidence.errors])

    scores = evidence.scored.tables[grader.method]
    predictions = scores.drop(columns=[CAMERA, "visit"]).assign(
        patient=table["patient"], decision=grader.policy.decide_all(inputs_of_many(scores))
    )
    if isinstance(labels, pd.DataFrame):
        predictions.index = labels.index.take(predictions.index.to_numpy())
    summary = pd.DataFrame.from_dict(group_figures(evidence.scored, grader.method), orient="index")
    groups = {group: by_method[grader.method] for group, by_method in evidence.groups.items()}
    return Report(
        summary.apply(pd.to_numeric), predictions, groups, evidence.errors, evidence, describe(reading)
    )
