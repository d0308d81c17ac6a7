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


def fundus(table: pd.DataFrame) -> NDArray[np.bool_]:
    return (table["not_fundus"] != 1).to_numpy(bool)


def graded_for_experiments(table: pd.DataFrame) -> pd.DataFrame:
    """Return the graded rows, without the validation set unless there are no others."""
    graded = table[table["dr_grade"].notna()]
    untuned = graded[graded["split"] != "val"]
    return untuned if len(untuned) else graded
