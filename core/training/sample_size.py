"""Decide whether a label table holds enough cases for a recipe, and for a comparison afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.cohorts import healthy, without_disease
from posterior_pole.labels.splits import patients
from posterior_pole.models.card import GRADE
from posterior_pole.options import Recipe
from posterior_pole.terms import DISEASES, REFERABLE_FROM

RETRAINABLE = (GRADE, *DISEASES)
"""The gates are left out: a clinic's few bad pictures could only teach them to let more through."""
MIN_PATIENTS_FOR_GRADE, MIN_PATIENTS_FOR_FINDING, MIN_PATIENTS_TO_COMPARE = 3, 10, 10
MIN_PHOTOGRAPHS = 5
"""A model that is built afresh needs this many photographs of each kind."""


@dataclass(frozen=True)
class Shortage:
    """A kind of case of which there are too few."""

    kind: str
    found: int
    needed: int

    def __str__(self) -> str:
        return f"too few {self.kind} ({self.found} found, {self.needed} needed)"


def shortage(table: pd.DataFrame, recipe: Recipe | None) -> Shortage | None:
    """Return what the table lacks for a recipe. No recipe stands for building heads on a new backbone."""
    train, val = (table[table["split"] == split] for split in ("train", "val"))
    counts, needed = {}, MIN_PHOTOGRAPHS
    if recipe is Recipe.HEADS:
        if retrainable_tasks(train):
            return None
        task = "cataract" if train[GRADE].isna().all() and train["cataract"].notna().any() else GRADE
        disease, needed = "referable retinopathy" if task == GRADE else task, _patients_needed(task)
        for kind, count in zip(("with", "without"), _patients_by_class(train, task), strict=True):
            counts[f"patients {kind} {disease} in the training set"] = count
    elif recipe and recipe.task == "cataract":
        for name, rows in (("training", train), ("validation", val)):
            counts[f"cataracts in the {name} set"] = int((rows["cataract"] == 1).sum())
            counts[f"normal eyes in the {name} set"] = int(
                (without_disease(rows) & (rows["cataract"] == 0)).sum()
            )
    else:
        counts["graded pictures in the training set"] = int(train[GRADE].count())
        counts["healthy eyes in the validation set"] = int(healthy(val).sum())
        counts["referable eyes in the validation set"] = int((val[GRADE] >= REFERABLE_FROM).sum())
    return next((Shortage(kind, count, needed) for kind, count in counts.items() if count < needed), None)


def require_enough(
    name: Path | str, table: pd.DataFrame, recipe: Recipe | None, errors: Sequence[UnreadableFileError] = ()
) -> None:
    """Raise `LabelError` on a shortage. `errors` are of the pictures that were left out of the table."""
    if lacking := shortage(table, recipe):
        fix = (
            f"{len(errors)} pictures cannot be read, such as {errors[0]}"
            if errors
            else "add more, or choose each row's data split yourself in a `split` column"
        )
        raise LabelError(f"{name}: it has {lacking}; {fix}")


def retrainable_tasks(train: pd.DataFrame) -> tuple[str, ...]:
    """Return the heads that have enough labels. The verdict rests on the first: the grade or cataract."""
    tasks = tuple(
        task for task in RETRAINABLE if min(_patients_by_class(train, task)) >= _patients_needed(task)
    )
    return tasks if GRADE in tasks or "cataract" in tasks else ()


def can_compare(val: pd.DataFrame, task: str) -> bool:
    return min(_patients_by_class(val, task)) >= MIN_PATIENTS_TO_COMPARE


def _patients_needed(task: str) -> int:
    return MIN_PATIENTS_FOR_GRADE if task == GRADE else MIN_PATIENTS_FOR_FINDING


def _patients_by_class(table: pd.DataFrame, task: str) -> tuple[int, int]:
    """Count the labelled patients who have the disease in either eye, and those who do not."""
    labelled = table[table[task].notna()]
    diseased = (labelled[task] >= (REFERABLE_FROM if task == GRADE else 1)).groupby(patients(labelled)).any()
    return int(diseased.sum()), int((~diseased).sum())
