"""Give the reasons for a decision in a clinician's words: a headline, and at most four details."""

from collections.abc import Sequence

from posterior_pole.referral.decision import SEVERE_DISEASE, Decision
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.triggers import Triggers
from posterior_pole.terms import CAUSES, REVIEWED_FINDINGS, percent, severity_of

UNFAMILIAR = "unlike the photographs that the model learnt from, so its answer cannot be trusted"
NOT_A_NUMBER = (
    "the model's output for it is not a number; grade it again, and if that fails grade it yourself"
)
WIDE_FIELD = "a wide-field photograph, which the model was not trained on and cannot clear"
MACULA_UNSEEN = "the macula is not in view"
NO_MACULA = f"{MACULA_UNSEEN}, so this photograph cannot clear the eye on its own"
ROUTINE = ("no referable retinopathy seen", "other eye disease, such as glaucoma, is not ruled out")
LIKELY_CAUSE, BEST_GUESS = 0.5, 0.25
"""Every likely cause is named. For a poor picture that has none, the likeliest is named from the second."""
NEXT_STEP = {Decision.UNGRADABLE: "retake or refer", Decision.UNCERTAIN: "needs grading"}
_NOT_OF_THE_LENS = ("too_dark", "grainy")
"""A cloudy lens can make a picture look blurred or bright, but not these."""


def reasons_for(decision: Decision, triggers: Triggers, inputs: DecisionInputs) -> tuple[str, ...]:
    """Return one clause for each topic that has something to say.

    Suspected severe disease always comes first. After it comes whatever made the decision.
    """
    if decision is Decision.ERROR:
        return (NOT_A_NUMBER,)
    if decision is Decision.ROUTINE:
        return ROUTINE
    if decision is Decision.NOT_FUNDUS:
        return (_why_not_fundus(inputs),)
    topics = [
        (_retinopathy(triggers, inputs), triggers.see_first | triggers.referable),
        (_maculopathy(triggers, inputs), triggers.maculopathy),
        (_cataract(triggers, inputs), triggers.cataract),
    ]
    referrals = [clause for clause, refers in topics if refers]
    doubts = [clause for clause, refers in topics if not refers]
    picture = _picture(triggers, inputs)
    if triggers.unfamiliar:
        leading = 1 if triggers.see_first else 0
        clauses = [*referrals[:leading], picture, *referrals[leading:], *doubts]
    elif triggers.poor:
        clauses = [*referrals, picture, *doubts, _other_findings(triggers, inputs)]
    else:
        clauses = [*referrals, *doubts, _other_findings(triggers, inputs), picture]
    return tuple(filter(None, [*clauses, NEXT_STEP.get(decision)]))


def _why_not_fundus(inputs: DecisionInputs) -> str:
    if inputs.blank:
        return "the picture is blank; retake it"
    if inputs.monochrome:
        return "the picture is greyscale or red-free; only colour fundus photographs are graded"
    return "this is not a colour fundus photograph"


def _retinopathy(triggers: Triggers, inputs: DecisionInputs) -> str:
    if triggers.see_first:
        return _stated(SEVERE_DISEASE, inputs.severe)
    if triggers.referable:
        return _stated("referable retinopathy", inputs.referable)
    if triggers.possible["referable"]:
        return f"referable retinopathy not ruled out ({percent(float(inputs.referable))})"
    if triggers.uncertain:
        return "the grade is in doubt"
    return "retinopathy cannot be assessed" if triggers.cataract and triggers.poor else ""


def _maculopathy(triggers: Triggers, inputs: DecisionInputs) -> str:
    if triggers.maculopathy:
        return _stated("maculopathy", inputs.findings["dme"])
    if triggers.lacks_macula and not triggers.poor:
        is_referred = triggers.see_first or triggers.referable or triggers.cataract
        return MACULA_UNSEEN if is_referred else NO_MACULA
    return "possible maculopathy" if triggers.possible["dme"] else ""


def _cataract(triggers: Triggers, inputs: DecisionInputs) -> str:
    """The trunk takes any picture that shows little for a cataract, so the lens is blamed only with care."""
    if not triggers.cataract:
        return ""
    if not triggers.poor:
        severity = "none" if inputs.cataract_score is None else severity_of(float(inputs.cataract_score))
        name = "cataract" if severity == "none" else f"{severity} cataract"
        return _stated(name, inputs.findings["cataract"])
    if _is_veiled(triggers, inputs):
        return "cloudy view, probably cataract"
    return "" if triggers.unfamiliar else "no clear view, either from cataract or from a poor photograph"


def _is_veiled(triggers: Triggers, inputs: DecisionInputs) -> bool:
    """Return whether the damage model, if there is one, bears out that a poor view comes from the lens."""
    if not inputs.causes or inputs.blank or any(inputs.causes[c] >= LIKELY_CAUSE for c in _NOT_OF_THE_LENS):
        return False
    return bool(inputs.causes["hazy"] >= LIKELY_CAUSE or not triggers.unfamiliar)


def _picture(triggers: Triggers, inputs: DecisionInputs) -> str:
    fault = _fault(triggers, inputs)
    if triggers.unfamiliar:
        return f"{fault}, so the model's answer cannot be trusted" if fault else UNFAMILIAR
    if inputs.wide_field and not triggers.poor:
        return WIDE_FIELD
    if fault or (triggers.cataract and triggers.poor):
        return fault
    if triggers.obscured:
        disease_shows = triggers.referable or triggers.see_first
        return "the view is poor" if disease_shows else "too blurred, dark or obscured to rule disease out"
    return "too little fine detail to rule disease out" if inputs.coarse else ""


def _fault(triggers: Triggers, inputs: DecisionInputs) -> str:
    """Return what is wrong with the picture, such as "the picture is out of focus and too dark"."""
    flaws = {
        "is blank": inputs.blank,
        "is too small to show lesions": inputs.tiny,
        "does not show one round field": inputs.misshapen,
        "has only one hue": not inputs.blank and (inputs.monochrome or inputs.tinted),
    }
    faults = [words for words, present in flaws.items() if present]
    explained_by_lens = triggers.cataract and (not triggers.poor or _is_veiled(triggers, inputs))
    if not explained_by_lens and (causes := causes_of(triggers, inputs)):
        faults.append(f"is {_listed([CAUSES[cause] for cause in causes])}")
    return f"the picture {_listed(faults)}" if faults else ""


def causes_of(triggers: Triggers, inputs: DecisionInputs) -> list[str]:
    """Return at most two causes of a poor picture, the likeliest first."""
    ranked = sorted(inputs.causes, key=lambda cause: -float(inputs.causes[cause]))
    named = [cause for cause in ranked if inputs.causes[cause] >= LIKELY_CAUSE]
    if triggers.obscured and not named:
        named = [cause for cause in ranked[:1] if inputs.causes[cause] >= BEST_GUESS]
    return named[:2]


def _other_findings(triggers: Triggers, inputs: DecisionInputs) -> str:
    """Return words such as "possible cataract and possible glaucoma", or none."""
    has_other_cause = triggers.poor and any(inputs.causes.get(c, 0) >= LIKELY_CAUSE for c in _NOT_OF_THE_LENS)
    left_out = {"dme", "cataract"} if triggers.cataract or has_other_cause else {"dme"}
    names = [
        finding.reason
        for finding in REVIEWED_FINDINGS
        if triggers.possible.get(finding.name) and finding.name not in left_out
    ]
    return _listed(names) if names else ""


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _stated(disease: str, probability: Value) -> str:
    return f"{disease} {'likely' if probability >= 0.6 else 'suspected'} ({percent(float(probability))})"
