"""Give the reasons for a decision in a clinician's words."""

from collections.abc import Iterator

from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.triggers import Triggers
from posterior_pole.terms import CAUSES, REVIEWED_FINDINGS, percent, severity_of

UNFAMILIAR = "unlike the photographs that the model learnt from, so its answer cannot be trusted"
NOT_A_NUMBER = (
    "the model's output for it is not a number; grade it again, and if that fails grade it yourself"
)
WIDE_FIELD = "a wide-field photograph, which the model was not trained on and cannot clear"
ROUTINE = ("no referable retinopathy seen", "other eye disease, such as glaucoma, is not ruled out")
LIKELY_CAUSE, BEST_GUESS = 0.5, 0.25
"""Every likely cause is named. For a poor picture that has none, the likeliest is named from the second."""
NEXT_STEP = {Decision.UNGRADABLE: "retake or refer", Decision.UNCERTAIN: "needs grading"}


def reasons_for(decision: Decision, triggers: Triggers, inputs: DecisionInputs) -> tuple[str, ...]:
    """Return every reason that applies, as clauses of one sentence."""
    if decision is Decision.ERROR:
        return (NOT_A_NUMBER,)
    if decision is Decision.ROUTINE:
        return ROUTINE
    if decision is Decision.NOT_FUNDUS:
        return (_why_not_fundus(inputs),)
    reasons = list(_flaws(inputs))
    if triggers.unfamiliar:
        reasons.append(UNFAMILIAR)
    reasons += [*_retinopathy(triggers, inputs), *_view(triggers, inputs), *_other_findings(triggers)]
    if triggers.uncertain:
        reasons.append("the grade is in doubt")
    if inputs.coarse and not triggers.poor:
        reasons.append("too little fine detail to rule disease out")
    if inputs.wide_field:
        reasons.append(WIDE_FIELD)
    if decision in NEXT_STEP:
        reasons.append(NEXT_STEP[decision])
    return tuple(reasons)


def _why_not_fundus(inputs: DecisionInputs) -> str:
    if inputs.blank:
        return "the picture is blank; retake it"
    if inputs.monochrome:
        return "the picture is greyscale or red-free; only colour fundus photographs are graded"
    return "this is not a colour fundus photograph"


def _retinopathy(triggers: Triggers, inputs: DecisionInputs) -> Iterator[str]:
    if triggers.severe:
        yield _stated("severe or proliferative retinopathy", inputs.severe)
    if triggers.referable:
        yield _stated("referable retinopathy", inputs.referable)
    elif triggers.possible["referable"]:
        yield f"referable retinopathy not ruled out ({percent(float(inputs.referable))})"


def _view(triggers: Triggers, inputs: DecisionInputs) -> Iterator[str]:
    disease_shows = triggers.referable or triggers.severe
    if triggers.cataract and triggers.poor:
        yield "cloudy view, probably cataract"
        if not disease_shows:
            yield "retinopathy cannot be assessed"
    elif triggers.cataract:
        yield _stated(_cataract_by_severity(inputs), inputs.findings["cataract"])
    elif causes := _causes(triggers, inputs):
        yield f"the picture is {causes}"
    elif triggers.obscured:
        yield "the view is poor" if disease_shows else "too blurred, dark or obscured to rule disease out"


def _causes(triggers: Triggers, inputs: DecisionInputs) -> str:
    """Return words such as "out of focus and too dark", likeliest first, or none."""
    ranked = sorted(inputs.causes, key=lambda cause: -float(inputs.causes[cause]))
    named = [cause for cause in ranked if inputs.causes[cause] >= LIKELY_CAUSE]
    if triggers.obscured and not named:
        named = [cause for cause in ranked[:1] if inputs.causes[cause] >= BEST_GUESS]
    return " and ".join(CAUSES[cause] for cause in named[:2])


def _cataract_by_severity(inputs: DecisionInputs) -> str:
    severity = "none" if inputs.cataract_score is None else severity_of(float(inputs.cataract_score))
    return "cataract" if severity == "none" else f"{severity} cataract"


def _other_findings(triggers: Triggers) -> Iterator[str]:
    """Yield the possible findings. Maculopathy is part of diabetic eye disease, so it comes early."""
    for finding in sorted(REVIEWED_FINDINGS, key=lambda finding: finding.name not in ("cataract", "dme")):
        already_stated = finding.name == "cataract" and triggers.cataract
        if triggers.possible.get(finding.name) and not already_stated:
            yield finding.reason


def _flaws(inputs: DecisionInputs) -> Iterator[str]:
    if inputs.tiny:
        yield "the picture is too small to show lesions"
    if inputs.misshapen:
        yield "the picture does not show one round field"
    if inputs.blank or inputs.monochrome or inputs.tinted:
        yield "the picture has only one hue"


def _stated(disease: str, probability: Value) -> str:
    return f"{disease} {'likely' if probability >= 0.6 else 'suspected'} ({percent(float(probability))})"
