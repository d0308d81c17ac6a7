"""A decision's reasons, in a clinician's words."""

from collections.abc import Iterator

from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.triggers import Triggers
from posterior_pole.terms import percent

POSSIBLE = {
    "dme": "possible maculopathy",
    "glaucoma": "possible glaucoma",
    "amd": "possible macular degeneration",
    "other_disease": "possibly another retinal disease",
}
UNFAMILIAR = "unlike the photographs that the model learnt from, so no verdict can be trusted"
NEXT_STEP = {Decision.UNGRADABLE: ("retake or refer",), Decision.UNCERTAIN: ("a person must look",)}


def reasons_for(decision: Decision, triggers: Triggers, inputs: DecisionInputs) -> tuple[str, ...]:
    if decision is Decision.ROUTINE:
        return ("no referable retinopathy seen",)
    if decision is Decision.NOT_FUNDUS:
        return (_why_not_fundus(inputs),)
    return (
        *_flaws(inputs),
        *([UNFAMILIAR] if triggers.unfamiliar else []),
        *_retinopathy(triggers, inputs),
        *_view(triggers, inputs),
        *(words for finding, words in POSSIBLE.items() if triggers.possible[finding]),
        *(["the grade is in doubt"] if triggers.unsure else []),
        *(["too little fine detail to rule disease out"] if triggers.coarse and not triggers.poor else []),
        *NEXT_STEP.get(decision, ()),
    )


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
        yield _stated("cataract", inputs.cataract)
    else:
        if triggers.obscured:
            yield "the view is poor" if disease_shows else "too blurred, dark or obscured to rule disease out"
        if triggers.possible["cataract"]:
            yield "possible cataract"


def _flaws(inputs: DecisionInputs) -> Iterator[str]:
    if inputs.tiny:
        yield "the picture is too small to show lesions"
    if inputs.misshapen:
        yield "the picture does not show one round field"
    if inputs.blank or inputs.monochrome or inputs.tinted:
        yield "the picture has only one hue"


def _stated(disease: str, probability: Value) -> str:
    return f"{disease} {'likely' if probability >= 0.6 else 'suspected'} ({percent(float(probability))})"
