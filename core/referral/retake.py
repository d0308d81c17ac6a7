"""Tell the photographer, while the patient is still there, which photographs to take again and why.

Nothing here looks at disease, so the advice can be shown for a masked patient. A poor picture that shows
disease is still referred, and still worth retaking.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import HIDING_CAUSES, Policy
from posterior_pole.referral.reasons import causes_of
from posterior_pole.referral.visit_rule import Shot, rule_on, same_eye_twice
from posterior_pole.terms import CAUSES

OF_THE_EXPORT = ("compressed", "low_resolution")
"""Another photograph would have these faults too."""
WIDE_FIELD = "a wide field, which is never cleared"


class Step(StrEnum):
    """The members are listed from the most pressing to the least."""

    RETAKE = "Retake"
    CHECK = "Check"
    WAIT = "Being checked"
    RETAKEN = "Retaken"
    KEEP = "Keep"


class Advice(NamedTuple):
    step: Step
    reasons: tuple[str, ...] = ()


UNREADABLE = Advice(Step.RETAKE, ("the file cannot be read; export it again",))


def advise_on_quality(inputs: DecisionInputs, policy: Policy) -> Advice:
    if inputs.invalid:
        return Advice(Step.RETAKE, ("it could not be graded",))
    if inputs.blank or inputs.monochrome:
        return Advice(Step.RETAKE, ("blank" if inputs.blank else "not in colour",))
    triggers = policy.triggers(inputs)
    if triggers.not_fundus:
        return Advice(Step.RETAKE, ("not a fundus photograph",))
    causes = [cause for cause in causes_of(triggers, inputs) if triggers.poor or cause in HIDING_CAUSES]
    flaws = {"too small": inputs.tiny, "not one round field": inputs.misshapen, "of one hue": inputs.tinted}
    reasons = (*(CAUSES[cause] for cause in causes), *(words for words, found in flaws.items() if found))
    if triggers.poor or set(causes).difference(OF_THE_EXPORT):
        return Advice(Step.RETAKE, reasons or ("no clear view",))
    doubts = {"little fine detail": inputs.coarse, WIDE_FIELD: inputs.wide_field}
    reasons += tuple(words for words, found in doubts.items() if found)
    return Advice(Step.CHECK if reasons else Step.KEEP, reasons)


def advise_on_visit(photographs: Sequence[tuple[Shot, Advice]]) -> tuple[list[Advice], list[str]]:
    """Return the advice on each photograph in the light of the others, and what the visit still lacks.

    Each comes with the advice on its own quality. Of a shot, only its eye and anatomy are used.
    """
    shots = tuple(_without_disease(shot, quality) for shot, quality in photographs)
    ruling = rule_on(shots)
    advice = [
        Advice(Step.RETAKEN, quality.reasons) if superseded else _with_eye_checked(shot, quality)
        for shot, (_, quality), superseded in zip(shots, photographs, ruling.superseded, strict=True)
    ]
    counted = [shot for shot, superseded in zip(shots, ruling.superseded, strict=True) if not superseded]
    lacks = [
        f"The {eye} macula is not in view" for eye, its in ruling.eyes.items() if eye and its.lacks_macula
    ]
    if same_eye_twice(counted):
        seen = next(shot.looks_like for shot in counted if shot.eye and shot.looks_like)
        lacks += [f"The same eye twice: photograph the {eye} eye" for eye in Eye if eye is not seen]
    elif None not in ruling.eyes:
        lacks += [f"The {eye} eye is missing" for eye in Eye if eye not in ruling.eyes]
    return advice, lacks


def _without_disease(shot: Shot, quality: Advice) -> Shot:
    """Return the shot that a healthy eye would give, so that the visit rule judges the photography alone."""
    decision, grade = {
        Step.RETAKE: (Decision.ERROR if quality == UNREADABLE else Decision.UNGRADABLE, None),
        Step.CHECK: (Decision.UNCERTAIN, 0),
        Step.WAIT: (Decision.UNCERTAIN, None),
    }.get(quality.step, (Decision.ROUTINE, 0))
    return Shot(
        shot.eye,
        decision,
        grade,
        lacks_macula=shot.lacks_macula,
        field=shot.field,
        looks_like=shot.looks_like,
        spoilt=quality.step is Step.CHECK and WIDE_FIELD not in quality.reasons,
    )


def _with_eye_checked(shot: Shot, quality: Advice) -> Advice:
    if quality.step is Step.WAIT or (shot.eye and not shot.looks_like_other_eye):
        return quality
    looks = f"it looks like a {shot.looks_like} eye" if shot.looks_like else ""
    reason = (
        f"wrong eye? {looks.capitalize()}" if shot.eye else "; ".join(filter(None, ["set the eye", looks]))
    )
    return Advice(Step.RETAKE if quality.step is Step.RETAKE else Step.CHECK, (*quality.reasons, reason))
