"""The one rule that turns a model's probabilities into a decision."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from posterior_pole.referral.condition import Condition
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.reasons import LIKELY_CAUSE, reasons_for
from posterior_pole.referral.triggers import Triggers
from posterior_pole.terms import CAUSES, REVIEWED_FINDINGS, Finding

LIKELY = 0.5

NEVER_CLEARED = LIKELY
"""No review threshold is chosen or applied above this, so a likely disease is never cleared."""

HIDING_CAUSES = CAUSES.keys() - {"hazy", "grainy", "enhanced"}
"""A picture that likely has one of these faults is never cleared. The others can be a camera's own look."""

Measure = Literal["entropy", "epistemic", "deviation"]
MEASURES: dict[Measure, str] = {
    "entropy": "Entropy",
    "epistemic": "Mutual information",
    "deviation": "Standard deviation",
}


@dataclass(frozen=True)
class Policy:
    """A set of thresholds, each of which applies once its input reaches it.

    `refer`, `refer_cataract` and `refer_dme` are referral thresholds. Each `possible_` field is a review
    threshold, from which an eye needs grading by a person and is not cleared.
    """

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
    """This is the measure of the grade's uncertainty to which `uncertain` applies."""
    too_damaged: float | None = None
    """A picture is poor from this much `damage`. A method without a damage model has no such threshold."""
    refer_dme: float = 0.5
    """Maculopathy is referred from here. From `possible_dme` up to here it is doubtful."""

    def __post_init__(self) -> None:
        if self.measure not in MEASURES:
            raise ValueError(f"the measure is {self.measure!r}; choose {', '.join(MEASURES)}")
        for name, threshold in asdict(self).items():
            highest = np.inf if name in ("unfamiliar", "too_damaged") else 1
            if name != "measure" and threshold is not None and not 0 <= threshold <= highest:
                raise ValueError(f"the threshold {name} is {threshold}; give a probability from 0 to 1")

    def decide(self, inputs: DecisionInputs) -> Verdict:
        """Return the decision on one photograph, with its reasons."""
        triggers = self.triggers(inputs)
        decision = Decision(_first_that_applies(triggers).item())
        if decision in (Decision.ERROR, Decision.NOT_FUNDUS):
            return Verdict(decision, reasons_for(decision, triggers, inputs))
        with_macula = _first_that_applies(replace(triggers, lacks_macula=np.asarray(False))).item()
        return Verdict(
            decision,
            reasons_for(decision, triggers, inputs),
            gradable=bool(~triggers.poor | ((triggers.severe | triggers.referable) & ~triggers.unfamiliar)),
            priority=bool(triggers.see_first),
            risk_score=float(inputs.severe + inputs.referable),
            lacks_macula=bool(triggers.lacks_macula),
            lacks_only_macula=decision is not Decision.ROUTINE and with_macula == Decision.ROUTINE,
            spoilt=decision is Decision.UNCERTAIN and bool(is_spoilt(triggers, inputs)),
        )

    def decide_all(self, inputs: DecisionInputs) -> NDArray[np.str_]:
        """Return the decision on each of many photographs, by the same rule."""
        return _first_that_applies(self.triggers(inputs))

    def maculopathy(self, inputs: DecisionInputs) -> bool | None:
        """Return whether one photograph shows maculopathy, or None if a person must say."""
        triggers = self.triggers(inputs)
        if triggers.invalid or triggers.not_fundus or triggers.unfamiliar:
            return None
        if triggers.maculopathy:
            return True if inputs.findings["dme"] >= LIKELY else None
        cannot_rule_out = triggers.poor | triggers.never_cleared | triggers.lacks_macula
        # The head's misses are nearly all in eyes that have other signs, so those eyes are always asked.
        has_signs = triggers.possible["dme"] | triggers.possible["referable"] | triggers.referable
        return None if cannot_rule_out | has_signs | triggers.severe else False

    def thresholds_for(self, condition: Condition) -> tuple[float, float]:
        """Return a condition's review threshold and referral threshold. Referring also stops clearing."""
        review, referral = (getattr(self, name) for name in condition.thresholds)
        return min(review, referral), referral

    def with_thresholds(self, condition: Condition, review: float, referral: float) -> Self:
        changes: dict[str, Any] = dict(
            zip(condition.thresholds, (float(review), float(referral)), strict=True)
        )
        return replace(self, **changes)

    def capped(self) -> Self:
        """Return this policy with every review threshold above `NEVER_CLEARED` lowered to it."""
        names = [name for name in vars(self) if name.startswith("possible_")]
        changes: dict[str, Any] = {name: min(getattr(self, name), NEVER_CLEARED) for name in names}
        return replace(self, **changes)

    def review_threshold(self, finding: Finding) -> float:
        """Return a finding's review threshold, or `NEVER_CLEARED` if it has no field here."""
        return float(getattr(self, finding.review_threshold, NEVER_CLEARED))

    def triggers(self, inputs: DecisionInputs) -> Triggers:
        findings = inputs.findings
        obscured = _reaches(findings["ungradable"], self.ungradable)
        if self.too_damaged is not None:
            obscured = obscured | _reaches(inputs.damage, self.too_damaged)
        cloudy = _reaches(findings["cataract"], self.refer_cataract)
        cataract = cloudy & ~_has_another_cause(inputs)
        # A dense cataract can be as featureless and grey as a picture that is no fundus, but is not black.
        may_be_cataract = cloudy & (_likeliest(inputs, ["too_dark"]) < LIKELY_CAUSE)
        colourless = inputs.blank | inputs.monochrome
        flawed = colourless | inputs.tinted | inputs.tiny | inputs.misshapen
        poor = obscured | flawed
        assessable = ~poor | _reaches(inputs.referable, self.refer_when_poor)
        severe = assessable & _reaches(inputs.severe, self.urgent)
        possible = {
            finding.name: _reaches(findings[finding.name], self.review_threshold(finding))
            for finding in REVIEWED_FINDINGS
            if finding.name in findings
        }
        possible["cataract"] |= cloudy & ~cataract
        possible["dme"] = assessable & possible["dme"]
        possible["referable"] = assessable & _reaches(inputs.referable, self.possible_retinopathy)
        return Triggers(
            invalid=inputs.invalid,
            not_fundus=_reaches(findings["not_fundus"], self.not_fundus) | (colourless & ~may_be_cataract),
            unfamiliar=_reaches(inputs.unfamiliarity, self.unfamiliar) | flawed,
            obscured=obscured,
            poor=poor,
            severe=severe,
            see_first=severe | (~assessable & _reaches(inputs.severe, max(self.urgent, LIKELY))),
            referable=assessable & _reaches(inputs.referable, self.refer),
            maculopathy=assessable & _reaches(findings["dme"], self.refer_dme),
            cataract=cataract,
            uncertain=assessable & _reaches(getattr(inputs, self.measure), self.uncertain),
            never_cleared=inputs.coarse
            | inputs.wide_field
            | (_likeliest(inputs, HIDING_CAUSES) >= LIKELY_CAUSE),
            lacks_macula=~_reaches(inputs.macula_in_view, LIKELY),
            possible=possible,
        )


def is_spoilt(triggers: Triggers, inputs: DecisionInputs) -> NDArray[np.bool_]:
    """Return whether an uncertain picture has a fault that a retake would mend, and no sign of disease."""
    has_signs = np.any(list(triggers.possible.values()), axis=0)
    return np.asarray(triggers.never_cleared & ~(inputs.wide_field | triggers.unfamiliar | has_signs))


def _reaches(value: Value, threshold: float) -> NDArray[np.bool_]:
    return np.asarray(np.asarray(value) >= threshold)


def _likeliest(inputs: DecisionInputs, causes: Iterable[str]) -> NDArray[np.float64]:
    """Return the highest probability among these causes of a poor picture, or 0 without a damage model."""
    return np.asarray(np.max([np.asarray(inputs.causes.get(cause, 0.0)) for cause in causes], axis=0))


def _has_another_cause(inputs: DecisionInputs) -> NDArray[np.bool_]:
    """Return whether a fault of the photography explains a poor view better than a cloudy lens does."""
    if not inputs.causes:
        return np.asarray(False)
    likeliest = _likeliest(inputs, CAUSES.keys() - {"hazy"})
    return np.asarray(likeliest > np.maximum(inputs.causes["hazy"], LIKELY_CAUSE))


def _first_that_applies(triggers: Triggers) -> NDArray[np.str_]:
    rows = [
        (triggers.invalid, Decision.ERROR),
        (triggers.not_fundus, Decision.NOT_FUNDUS),
        (triggers.unfamiliar & triggers.poor, Decision.UNGRADABLE),
        (triggers.unfamiliar, Decision.UNCERTAIN),
        (triggers.severe, Decision.URGENT),
        (triggers.referable | triggers.maculopathy | triggers.cataract, Decision.REFER),
        (triggers.poor, Decision.UNGRADABLE),
        (triggers.uncertain | triggers.never_cleared | triggers.lacks_macula, Decision.UNCERTAIN),
        (np.any(list(triggers.possible.values()), axis=0), Decision.UNCERTAIN),
    ]
    return np.select([when for when, _ in rows], [then.value for _, then in rows], Decision.ROUTINE.value)
