"""The one rule that turns evidence into a decision."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.reasons import reasons_for
from posterior_pole.referral.triggers import Triggers

NEVER_CLEARED = 0.5
"""No threshold that is chosen or applied clears what is more likely than not."""

Measure = Literal["entropy", "epistemic", "deviation"]
MEASURES: dict[Measure, str] = {
    "entropy": "Entropy",
    "epistemic": "Mutual information",
    "deviation": "Deviation",
}


@dataclass(frozen=True)
class Policy:
    """Thresholds, each of which applies once its evidence reaches it."""

    not_fundus: float
    unfamiliar: float
    ungradable: float
    urgent: float
    refer: float
    refer_cataract: float
    uncertain: float
    possible_retinopathy: float
    possible_cataract: float
    possible_dme: float
    possible_glaucoma: float
    possible_amd: float
    possible_other_disease: float
    refer_when_poor: float = 0.9
    """The trunk gives even a black frame P(referable) 0.4, so a poor picture needs this much."""
    measure: Measure = "entropy"
    """Of the grade's uncertainty, to which `uncertain` applies."""

    def __post_init__(self) -> None:
        if self.measure not in MEASURES:
            raise ValueError(f"the measure is {self.measure!r}; choose {', '.join(MEASURES)}")
        for name, threshold in asdict(self).items():
            if name != "measure" and not 0 <= threshold <= (np.inf if name == "unfamiliar" else 1):
                raise ValueError(f"the threshold {name} is {threshold}; give a probability from 0 to 1")

    def decide(self, inputs: DecisionInputs) -> Verdict:
        """The decision on one photograph, with every reason that applies."""
        triggers = self.triggers(inputs)
        decision = Decision(_first_that_applies(triggers).item())
        if decision is Decision.NOT_FUNDUS:
            return Verdict(decision, reasons_for(decision, triggers, inputs))
        return Verdict(
            decision,
            reasons_for(decision, triggers, inputs),
            gradable=bool(~triggers.poor | ((triggers.severe | triggers.referable) & ~triggers.unfamiliar)),
            priority=bool(triggers.severe),
            risk_score=float(inputs.severe + inputs.referable),
        )

    def decide_all(self, inputs: DecisionInputs) -> NDArray[np.str_]:
        """The decision on each of many photographs, by the same rule."""
        return _first_that_applies(self.triggers(inputs))

    def triggers(self, inputs: DecisionInputs) -> Triggers:
        obscured = _reaches(inputs.ungradable, self.ungradable)
        cataract = _reaches(inputs.cataract, self.refer_cataract)
        # A dense cataract can be as featureless and grey as a picture that is no fundus.
        colourless = inputs.blank | inputs.monochrome
        flawed = colourless | inputs.tinted | inputs.tiny | inputs.misshapen
        poor = obscured | flawed
        counts = ~poor | _reaches(inputs.referable, self.refer_when_poor)
        return Triggers(
            not_fundus=_reaches(inputs.not_fundus, self.not_fundus) | (colourless & ~cataract),
            unfamiliar=_reaches(inputs.unfamiliarity, self.unfamiliar) | flawed,
            obscured=obscured,
            poor=poor,
            severe=counts & _reaches(inputs.severe, self.urgent),
            referable=counts & _reaches(inputs.referable, self.refer),
            cataract=cataract,
            unsure=counts & _reaches(getattr(inputs, self.measure), self.uncertain),
            coarse=np.asarray(inputs.coarse),
            possible={
                "referable": counts & _reaches(inputs.referable, self.possible_retinopathy),
                "dme": counts & _reaches(inputs.dme, self.possible_dme),
                "cataract": _reaches(inputs.cataract, self.possible_cataract),
                "glaucoma": _reaches(inputs.glaucoma, self.possible_glaucoma),
                "amd": _reaches(inputs.amd, self.possible_amd),
                "other_disease": _reaches(inputs.other_disease, self.possible_other_disease),
            },
        )


def _reaches(value: Value, threshold: float) -> NDArray[np.bool_]:
    """Written so that a NaN reaches every threshold, and can never clear an eye."""
    return np.asarray(~(np.asarray(value) < threshold))


def _first_that_applies(triggers: Triggers) -> NDArray[np.str_]:
    rows = [
        (triggers.not_fundus, Decision.NOT_FUNDUS),
        (triggers.unfamiliar & triggers.poor, Decision.UNGRADABLE),
        (triggers.unfamiliar, Decision.UNCERTAIN),
        (triggers.severe, Decision.URGENT),
        (triggers.referable | triggers.cataract, Decision.REFER),
        (triggers.poor, Decision.UNGRADABLE),
        (
            triggers.unsure | triggers.coarse | np.any(list(triggers.possible.values()), axis=0),
            Decision.UNCERTAIN,
        ),
    ]
    return np.select([when for when, _ in rows], [then.value for _, then in rows], Decision.ROUTINE.value)
