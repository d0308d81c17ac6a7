"""The numbers and flags on which a decision rests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from posterior_pole.terms import CAUSES, FINDINGS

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
    damage: Value = 0.0
    """This is how far damage may have moved the log odds of referable disease, as a standard deviation."""
    causes: Mapping[str, Value] = field(default_factory=dict)
    """This holds the probability of each of `terms.CAUSES`, if the method has a damage model."""
    cataract_score: Value | None = None
    cataract_score_deviation: Value | None = None
    """These two describe a normal distribution, which has yet to be clipped to the score's scale."""
    macula_in_view: Value = 1.0
    """A result that an earlier release stored has no anatomy, and is taken to show its macula."""
    blank: Flag = False
    monochrome: Flag = False
    tinted: Flag = False
    tiny: Flag = False
    coarse: Flag = False
    misshapen: Flag = False
    wide_field: Flag = False

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> Self:
        """Build the inputs from one mapping in which findings and causes stand beside the other fields."""
        findings = {name: value for name, value in values.items() if name in FINDINGS}
        causes = {name: value for name, value in values.items() if name in CAUSES}
        others = {name: value for name, value in values.items() if name not in findings | causes}
        return cls(findings=findings, causes=causes, **others)

    def flat(self) -> dict[str, Any]:
        """Return the mapping that `from_flat` takes."""
        known = {name: value for name, value in vars(self).items() if value is not None}
        return {**known.pop("findings"), **known.pop("causes"), **known}

    @property
    def invalid(self) -> NDArray[np.bool_]:
        """Return whether any input is NaN or infinite, so that the model has given no answer."""
        return np.asarray(~np.isfinite(sum(self.flat().values())))
