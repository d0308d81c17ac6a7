"""Select the groups of eyes on which thresholds are set and evaluated."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterior_pole.terms import FINDINGS


def healthy(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the eyes that should be cleared: those of grade 0 with no finding but myopia."""
    return without_disease(table) & (table["dr_grade"] == 0).to_numpy(bool)


def without_disease(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the eyes with no label for retinopathy or for a finding but myopia, even if they have no grade."""
    marked = (table.filter([finding for finding in FINDINGS if finding != "myopia"]) == 1).any(axis=1)
    return (~(table["dr_grade"] > 0) & ~marked).to_numpy(bool)


def cataract_or_normal(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the eyes that the cataract paper uses, which leaves out those with other diseases alone."""
    return ((table["cataract"] == 1) | ((table["cataract"] == 0) & without_disease(table))).to_numpy(bool)


def fundus(table: pd.DataFrame) -> NDArray[np.bool_]:
    return (table["not_fundus"] != 1).to_numpy(bool)


def graded_for_experiments(table: pd.DataFrame, task: str = "dr_grade") -> pd.DataFrame:
    """Return the rows labelled for the task, without the validation set unless there are no others."""
    graded = table[table[task].notna()]
    untuned = graded[graded["split"] != "val"]
    return untuned if len(untuned) else graded
