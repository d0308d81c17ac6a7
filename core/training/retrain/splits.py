"""Divide cases into those that a retraining learns from and those that it is judged on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.predictions import numbered, unseen_patients
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import GRADE
from posterior_pole.models.history import TrainingHistory
from posterior_pole.options import Recipe
from posterior_pole.terms import GRADES
from posterior_pole.training.sample_size import (
    RETRAINABLE,
    Shortage,
    can_compare,
    retrainable_tasks,
    shortage,
)


@dataclass(frozen=True)
class SampleSize:
    photographs: dict[tuple[str, int], tuple[int, int]]
    """The counts in the training and validation sets, by task and class."""
    tasks: tuple[str, ...]
    shortage: Shortage | None
    can_compare: bool
    already_learnt: int
    other_splits: int


@dataclass(frozen=True, eq=False)
class Splits:
    train: FeatureDataset
    val: FeatureDataset
    already_learnt: int
    """Photographs left out of the validation set, because a compared model learns from their patient."""
    other_splits: int

    @classmethod
    def of(cls, cases: FeatureDataset, *compared: Model) -> Self:
        """Hold out only patients who are new to the compared models, and have no copy in the training set."""
        cases = numbered(cases)
        train, val = cases.split("train"), cases.split("val")
        learnt = np.concatenate([train.perceptual_hashes, *(model.history.learnt for model in compared)])
        unseen = unseen_patients(val, TrainingHistory(learnt, {}))
        other_splits = len(cases.table) - len(train.table) - len(val.table)
        return cls(train, unseen, len(val.table) - len(unseen.table), other_splits)

    @property
    def table(self) -> pd.DataFrame:
        return pd.concat([self.train.table, self.val.table])

    def sample_size(self, recipe: Recipe = Recipe.HEADS) -> SampleSize:
        train, val = self.train.table, self.val.table
        classes = [(GRADE, grade) for grade in range(len(GRADES))]
        for finding in RETRAINABLE[1:]:
            if finding == "cataract" or self.table[finding].notna().any():
                classes += [(finding, 1), (finding, 0)]
        tasks = retrainable_tasks(train) if recipe is Recipe.HEADS else (recipe.task,)
        return SampleSize(
            photographs={
                (task, label): (int((train[task] == label).sum()), int((val[task] == label).sum()))
                for task, label in classes
            },
            tasks=tasks,
            shortage=shortage(self.table, recipe),
            can_compare=bool(tasks) and can_compare(val, tasks[0]),
            already_learnt=self.already_learnt,
            other_splits=self.other_splits,
        )
