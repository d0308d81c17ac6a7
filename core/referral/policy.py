"""The one rule that turns evidence into a decision."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.evidence import Evidence, Value
from posterior_pole.referral.reasons import reasons_for
from posterior_pole.referral.signs import Signs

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

    def decide(self, evidence: Evidence) -> Verdict:
        """The decision on one photograph, with every reason that applies."""
        signs = self.signs(evidence)
        decision = Decision(_first_that_applies(signs).item())
        if decision is Decision.NOT_FUNDUS:
            return Verdict(decision, reasons_for(decision, signs, evidence))
        return Verdict(
            decision,
            reasons_for(decision, signs, evidence),
            gradable=bool(~signs.poor | ((signs.severe | signs.referable) & ~signs.unfamiliar)),
            priority=bool(signs.severe),
            need=float(evidence.severe + evidence.referable),
        )

    def decide_all(self, evidence: Evidence) -> NDArray[np.str_]:
        """The decision on each of many photographs, by the same rule."""
        return _first_that_applies(self.signs(evidence))

    def signs(self, evidence: Evidence) -> Signs:
        obscured = _reaches(evidence.ungradable, self.ungradable)
        cataract = _reaches(evidence.cataract, self.refer_cataract)
        # A dense cataract can be as featureless and grey as a picture that is no fundus.
        colourless = evidence.blank | evidence.monochrome
        flawed = colourless | evidence.tinted | evidence.tiny | evidence.misshapen
        poor = obscured | flawed
        counts = ~poor | _reaches(evidence.referable, self.refer_when_poor)
        return Signs(
            not_fundus=_reaches(evidence.not_fundus, self.not_fundus) | (colourless & ~cataract),
            unfamiliar=_reaches(evidence.unfamiliarity, self.unfamiliar) | flawed,
            obscured=obscured,
            poor=poor,
            severe=counts & _reaches(evidence.severe, self.urgent),
            referable=counts & _reaches(evidence.referable, self.refer),
            cataract=cataract,
            unsure=counts & _reaches(getattr(evidence, self.measure), self.uncertain),
            coarse=np.asarray(evidence.coarse),
            possible={
                "referable": counts & _reaches(evidence.referable, self.possible_retinopathy),
                "dme": counts & _reaches(evidence.dme, self.possible_dme),
                "cataract": _reaches(evidence.cataract, self.possible_cataract),
                "glaucoma": _reaches(evidence.glaucoma, self.possible_glaucoma),
                "amd": _reaches(evidence.amd, self.possible_amd),
                "other_disease": _reaches(evidence.other_disease, self.possible_other_disease),
            },
        )


def _reaches(value: Value, threshold: float) -> NDArray[np.bool_]:
    """Written so that a NaN reaches every threshold, and can never clear an eye."""
    return np.asarray(~(np.asarray(value) < threshold))


def _first_that_applies(signs: Signs) -> NDArray[np.str_]:
    rows = [
        (signs.not_fundus, Decision.NOT_FUNDUS),
        (signs.unfamiliar & signs.poor, Decision.UNGRADABLE),
        (signs.unfamiliar, Decision.UNCERTAIN),
        (signs.severe, Decision.URGENT),
        (signs.referable | signs.cataract, Decision.REFER),
        (signs.poor, Decision.UNGRADABLE),
        (signs.unsure | signs.coarse | np.any(list(signs.possible.values()), axis=0), Decision.UNCERTAIN),
    ]
    return np.select([when for when, _ in rows], [then.value for _, then in rows], Decision.ROUTINE.value)
