"""The model's answer in the terms of a sign-off: what a clinician agrees to."""

import numpy as np

from posterior_pole.inference.result import Result
from posterior_pole.referral.assessment import Assessment
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import GRADES, REFERABLE_FROM, SEVERE_FROM


def suggested_grade(result: Result, policy: Policy) -> int | None:
    """The most probable of the grades that fit the decision."""
    if result.grade is None or result.decision is Decision.UNCERTAIN:
        return result.grade
    if result.decision is Decision.URGENT:
        fitting = range(SEVERE_FROM, len(GRADES))
    elif result.decision is Decision.UNGRADABLE:
        return None
    elif policy.signs(result.evidence).referable:
        fitting = range(REFERABLE_FROM, SEVERE_FROM)
    else:
        fitting = range(REFERABLE_FROM)
    return fitting[int(np.argmax(result.retinopathy.mean[list(fitting)]))]


def propose(result: Result, policy: Policy) -> Assessment | None:
    """None where the model leaves the case to a person. A finding that is only possible is left unjudged."""
    if result.decision is Decision.NOT_FUNDUS:
        return Assessment(Decision.NOT_FUNDUS, None)
    if result.decision is Decision.UNCERTAIN or result.verdict.jumps_the_queue:
        return None
    if result.decision is Decision.UNGRADABLE:
        return Assessment(Decision.UNGRADABLE, None)
    signs, grade = policy.signs(result.evidence), suggested_grade(result, policy)
    maculopathy = None if grade is None or signs.possible["dme"] else False
    cataract = True if signs.cataract else None if signs.possible["cataract"] else False
    return Assessment(result.decision, grade, maculopathy, cataract)
