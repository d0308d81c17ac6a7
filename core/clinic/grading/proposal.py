"""Put the model's answer in the terms of a sign-off, which a clinician can agree to."""

import numpy as np

from posterior_pole.inference.result import Result
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.referral.clinician_grade import ClinicianGrade
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import GRADES, REFERABLE_FROM, SEVERE_FROM


def suggested_grade(verdict: Verdict, mean: Floats, inputs: DecisionInputs, policy: Policy) -> int | None:
    """Return the most probable of the grades that fit the decision."""
    if not verdict.gradable or verdict.decision is Decision.UNGRADABLE:
        return None
    if verdict.decision is Decision.UNCERTAIN:
        fitting = range(len(GRADES))
    elif verdict.decision is Decision.URGENT:
        fitting = range(SEVERE_FROM, len(GRADES))
    elif verdict.decision is Decision.REFER and policy.triggers(inputs).referable:
        fitting = range(REFERABLE_FROM, SEVERE_FROM)
    else:
        fitting = range(REFERABLE_FROM)
    return fitting[int(np.argmax(mean[list(fitting)]))]


def propose(result: Result, policy: Policy) -> ClinicianGrade | None:
    """Return None where the case needs grading by a person. A merely possible finding is left unjudged."""
    if result.decision is Decision.NOT_FUNDUS:
        return ClinicianGrade(Decision.NOT_FUNDUS, None)
    if result.decision is Decision.UNCERTAIN or result.verdict.seen_first:
        return None
    if result.decision is Decision.UNGRADABLE:
        return ClinicianGrade(Decision.UNGRADABLE, None)
    triggers = policy.triggers(result.inputs)
    grade = suggested_grade(result.verdict, result.retinopathy.mean, result.inputs, policy)
    maculopathy = None if grade is None or triggers.possible["dme"] else False
    cataract = True if triggers.cataract else None if triggers.possible["cataract"] else False
    return ClinicianGrade(result.decision, grade, maculopathy, cataract)
