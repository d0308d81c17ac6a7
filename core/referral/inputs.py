"""The numbers and flags on which a decision rests."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from posterior_pole.terms import FINDINGS

Value = float | NDArray[np.float64]
Flag = bool | NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class DecisionInputs:
    """These describe one photograph or, with an array in each field, many.

    Probabilities are posterior means. The flags are those of `imaging.quality.Flaws`.
    """

    referable: Value
    severe: Value
    entropy: Value
    epistemic: Value
    deviation: Value
    """This is the standard deviation of the draws, averaged over the grades."""
    unfamiliarity: Value
    findings: Mapping[str, Value]
    """This holds the probability of each finding that the model has."""
    blank: Flag = False
    monochrome: Flag = False
    tinted: Flag = False
    tiny: Flag = False
    coarse: Flag = False
    misshapen: Flag = False
    wide_field: Flag = False

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> Self:
        """Build the inputs from one mapping in which the findings stand beside the other fields."""
        findings = {name: value for name, value in values.items() if name in FINDINGS}
        others = {name: value for name, value in values.items() if name not in FINDINGS}
        return cls(findings=findings, **others)

    def flat(self) -> dict[str, Any]:
        """Return the mapping that `from_flat` takes."""
        return {name: value for name, value in vars(self).items() if name != "findings"} | dict(self.findings)

    @property
    def invalid(self) -> NDArray[np.bool_]:
        """Return whether any input is NaN or infinite, so that the model has given no answer."""
        return np.asarray(~np.isfinite(sum(self.flat().values())))
