"""The groups of eyes on which a policy is set and judged."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterior_pole.terms import FINDINGS


def healthy(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Grade 0 with no finding marked present, myopia aside: the eyes that should be cleared."""
    return unremarkable(table) & (table["dr_grade"] == 0).to_numpy(bool)


def unremarkable(table: pd.DataFrame) -> NDArray[np.bool_]:
    """The same, or with no grade."""
    marked = (table[[finding for finding in FINDINGS if finding != "myopia"]] == 1).any(axis=1)
    return (~(table["dr_grade"] > 0) & ~marked).to_numpy(bool)


def fundus(table: pd.DataFrame) -> NDArray[np.bool_]:
    return (table["not_fundus"] != 1).to_numpy(bool)
