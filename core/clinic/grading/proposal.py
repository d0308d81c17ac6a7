"""Put the model's answer for an eye in the terms of a sign-off, which a clinician can agree to."""

from collections.abc import Sequence

from posterior_pole.referral.clinician_grade import REFERRALS, EyeGrade
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import LIKELY, Policy
from posterior_pole.referral.visit_rule import EyeRuling, is_suspect
from posterior_pole.terms import REFERABLE_FROM


def likeliest_grade(verdict: Verdict, probabilities: Sequence[float]) -> int | None:
    """Return the most probable grade, whatever the decision, or None if the picture allows none."""
    return list(probabilities).index(max(probabilities)) if verdict.gradable else None


def propose(eye: EyeRuling, fields: Sequence[tuple[Policy, DecisionInputs]]) -> EyeGrade | None:
    """Return only what the model believes. A doubtful finding is None, and so is an eye that needs grading.

    `fields` holds the thresholds and the numbers of each of the eye's photographs that count.
    """
    if eye.decision is Decision.UNGRADABLE:  # Disease that shows in any field must not wait for a retake.
        shows_disease = eye.priority or any(_has_signs(policy, inputs) for policy, inputs in fields)
        return None if shows_disease else EyeGrade(None)
    if eye.decision not in (Decision.ROUTINE, *REFERRALS) or (
        eye.priority and eye.decision is not Decision.URGENT
    ):
        return None
    triggers = [policy.triggers(inputs) for policy, inputs in fields]
    answers = [policy.maculopathy(inputs) for policy, inputs in fields]
    of_macula = [answer for answer, one in zip(answers, triggers, strict=True) if not one.lacks_macula]
    has_retinopathy = (eye.grade or 0) >= REFERABLE_FROM or any(
        one.referable or one.severe for one in triggers
    )
    # A cataract is referred from well under even odds, and one clear view puts it in doubt.
    cloudy = [
        one.cataract and inputs.findings["cataract"] >= LIKELY
        for (_, inputs), one in zip(fields, triggers, strict=True)
    ]
    clear = [not (one.possible["cataract"] or one.cataract or one.poor) for one in triggers]
    return EyeGrade(
        eye.grade,
        maculopathy=_believed(
            present=True in answers, absent=set(of_macula) == {False} and not has_retinopathy
        ),
        cataract=_believed(
            present=any(cloudy) and not any(clear),
            absent=bool(clear) and all(clear),
        ),
    )


def _has_signs(policy: Policy, inputs: DecisionInputs) -> bool:
    one = policy.triggers(inputs)
    signs = one.possible["referable"] | one.possible["dme"] | is_suspect(inputs.severe + inputs.referable)
    return bool(signs & ~one.not_fundus)


def _believed(present: bool, absent: bool) -> bool | None:
    return True if present else False if absent else None
