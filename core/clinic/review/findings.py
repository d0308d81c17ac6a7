"""Choose which findings besides retinopathy and cataract are pointed out to a clinician."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.errors import ModelError
from posterior_pole.inference.posterior import Probability
from posterior_pole.inference.result import Result
from posterior_pole.models.card import HeadCard, MethodCard
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import DISEASES, FINDINGS

LOWEST_AUC = 0.9
FEWEST_POSITIVES = 15


@dataclass(frozen=True, eq=False)
class OtherFinding:
    label: str
    probability: Probability
    flagged: bool
    """It is likely enough that a clinician should look for it."""
    in_reason: bool
    """The decision's reason names it whenever it is flagged."""


def other_findings(result: Result, policy: Policy, card: MethodCard) -> list[OtherFinding]:
    """Return the findings that the model detects well. One with no threshold is flagged from 50%."""
    possible = policy.triggers(result.inputs).possible
    found = []
    for name in DISEASES:
        if name != "cataract" and name in card.heads and good_enough(card.heads[name]):
            probability = result.findings[name]
            flagged = bool(possible.get(name, probability.mean >= 0.5))
            found.append(OtherFinding(FINDINGS[name], probability, flagged, in_reason=name in possible))
    return found


def findings_of(stored: StoredResult) -> list[OtherFinding]:
    try:
        card = stored.feature_grader().model.card.methods[stored.method]
    except ModelError:  # Drawing a map reports it.
        return []
    return other_findings(stored.result, stored.policy, card)


def main_target(result: Result, policy: Policy) -> str:
    """Return the main reason for the decision, which is what a saliency map explains at first."""
    triggers = policy.triggers(result.inputs)
    if triggers.referable or triggers.severe:
        return "retinopathy"
    reasons = {"cataract": triggers.cataract, "ungradable": triggers.poor}
    reasons |= {name: applies for name, applies in triggers.possible.items() if name not in reasons}
    return next((name for name, applies in reasons.items() if applies), "retinopathy")


def also_look_for(findings: Sequence[OtherFinding]) -> str:
    """Return a sentence on the flagged findings that the decision's reason leaves out, or ""."""
    labels = [finding.label.lower() for finding in findings if finding.flagged and not finding.in_reason]
    return f"Also look for {', '.join(labels)}." if labels else ""


def good_enough(head: HeadCard) -> bool:
    """Return whether the AUC on the validation set is at least `LOWEST_AUC`, with 95% confidence.

    The standard error is Hanley and McNeil's (1982), for far more negatives than positives.
    """
    auc, positives = head.validation.get("auc"), head.validation.get("positives") or 0
    if auc is None or positives < FEWEST_POSITIVES:
        return False
    standard_error = math.sqrt(max(0, 2 * auc**2 / (1 + auc) - auc**2) / positives)
    return auc - 1.645 * standard_error >= LOWEST_AUC
