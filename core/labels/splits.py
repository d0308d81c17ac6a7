"""Split a label table by patient."""

import numpy as np
import pandas as pd

from posterior_pole.labels.tables import labelled

VAL_EVERY = 3


def patients(table: pd.DataFrame) -> pd.Series[int]:
    """Number the patients. A picture with no patient counts as a patient of its own."""
    unnamed_row = pd.Series(np.arange(len(table)), table.index).where(table["patient"] == "", -1)
    return table.groupby(
        ["split", "source", table["patient"].astype(str).str.casefold(), unnamed_row], sort=False
    ).ngroup()


def with_splits(table: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """If no row has a split, put a third of the patients in `val`, stratified by their worst grade."""
    if (table["split"] != "").any():
        return table
    patient = patients(table)
    worst = table["dr_grade"].fillna(-1).groupby(patient).max()
    in_val = worst.sample(frac=1, random_state=seed).sort_values(kind="stable").index[1::VAL_EVERY]
    return table.assign(split=np.where(patient.isin(in_val), "val", "train"))


def rows_to_train_on(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the labelled rows of the training and validation sets."""
    table = with_splits(labelled(table), seed)
    return table[table["split"].isin(["train", "val"])]
