"""What is shown of a result: each class with its threshold, and the other findings worth a look."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from posterior_pole.inference.posterior import Probability
from posterior_pole.inference.result import Result
from posterior_pole.models.card import HeadCard, MethodCard
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS, GRADES, SEVERE_FROM

OTHERS = ("dme", "glaucoma", "amd", "myopia", "other_disease")
LEAST_AUC = 0.9
FEWEST_POSITIVES = 15


@dataclass(frozen=True, eq=False)
class PlottedClass:
    label: str
    probability: Probability
    threshold: float | None = None


@dataclass(frozen=True, eq=False)
class OtherFinding:
    label: str
    probability: Probability
    look: bool
    in_reason: bool
    """The decision's reason already names it."""


def classes(result: Result, policy: Policy) -> list[PlottedClass]:
    """The five grades, which have no threshold, and then the three probabilities that a referral rests on."""
    floor = policy.refer_when_poor if policy.triggers(result.inputs).poor else 0
    return [
        *(PlottedClass(f"{grade}  {name}", result.retinopathy[grade]) for grade, name in enumerate(GRADES)),
        PlottedClass("Referable (2-4)", result.referable, max(policy.refer, floor)),
        PlottedClass("Urgent (3-4)", result.retinopathy.at_least(SEVERE_FROM), policy.urgent),
        PlottedClass(FINDINGS["cataract"], result.cataract, policy.refer_cataract),
    ]


def other_findings(result: Result, policy: Policy, card: MethodCard) -> list[OtherFinding]:
    """The findings that the card shows to be good enough. One with no threshold counts from a half."""
    possible = policy.triggers(result.inputs).possible
    return [
        OtherFinding(FINDINGS[name], one, bool(possible.get(name, one.mean >= 0.5)), name in possible)
        for name in OTHERS
        if good_enough(card.heads[name])
        for one in [result.findings[name]]
    ]


def main_target(result: Result, policy: Policy) -> str:
    """What a map should first explain: the main reason for the decision."""
    triggers = policy.triggers(result.inputs)
    if triggers.referable or triggers.severe:
        return "retinopathy"
    reasons = {"cataract": triggers.cataract, "ungradable": triggers.poor}
    reasons |= {name: sign for name, sign in triggers.possible.items() if name not in reasons}
    return next((name for name, applies in reasons.items() if applies), "retinopathy")


def also_look_for(found: Sequence[OtherFinding]) -> str:
    """A sentence to follow the decision's reason, or nothing."""
    more = [one.label.lower() for one in found if one.look and not one.in_reason]
    return f"Look also for {', '.join(more)}." if more else ""


def good_enough(head: HeadCard) -> bool:
    """Whether the AUC on `val` is at least `LEAST_AUC` with 95% confidence.

    The error is Hanley and McNeil's (1982), for far more negatives than positives.
    """
    auc, positives = head.validation.get("auc"), head.validation.get("positives") or 0
    if auc is None or positives < FEWEST_POSITIVES:
        return False
    error = math.sqrt(max(0, 2 * auc**2 / (1 + auc) - auc**2) / positives)
    return auc - 1.645 * error >= LEAST_AUC
