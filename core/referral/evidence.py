"""The numbers on which a decision rests."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

Value = float | NDArray[np.float64]
Flag = bool | NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Of one photograph or, with an array in each field, of many. Probabilities are posterior means."""

    referable: Value
    severe: Value
    uncertainty: Value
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

    @classmethod
    def stack(cls, cases: Sequence[Self]) -> Self:
        return cls(**{one.name: np.array([getattr(case, one.name) for case in cases]) for one in fields(cls)})
