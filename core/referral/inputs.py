"""The numbers on which a decision rests."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Value = float | NDArray[np.float64]
Flag = bool | NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class DecisionInputs:
    """Of one photograph or, with an array in each field, of many. Probabilities are posterior means."""

    referable: Value
    severe: Value
    entropy: Value
    epistemic: Value
    deviation: Value
    """The mean over the grades of the draws' standard deviation."""
    cataract: Value
    dme: Value
    glaucoma: Value
    amd: Value
    other_disease: Value
    ungradable: Value
    not_fundus: Value
    unfamiliarity: Value
    blank: Flag = False
    monochrome: Flag = False
    tinted: Flag = False
    tiny: Flag = False
    coarse: Flag = False
    misshapen: Flag = False
