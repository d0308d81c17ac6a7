"""A decision's reasons, in a clinician's words."""

from collections.abc import Iterator

from posterior_pole.referral.decision import Decision
from posterior_pole.referral.evidence import Evidence, Value
from posterior_pole.referral.signs import Signs
from posterior_pole.terms import percent

POSSIBLE = {
    "dme": "possible maculopathy",
    "glaucoma": "possible glaucoma",
    "amd": "possible macular degeneration",
    "other_disease": "possibly another retinal disease",
}
UNFAMILIAR = "unlike the photographs that the model learnt from, so no verdict can be trusted"
NEXT_STEP = {Decision.UNGRADABLE: ("retake or refer",), Decision.UNCERTAIN: ("a person must look",)}


def reasons_for(decision: Decision, signs: Signs, evidence: Evidence) -> tuple[str, ...]:
    if decision is Decision.ROUTINE:
        return ("no referable retinopathy seen",)
    if decision is Decision.NOT_FUNDUS:
        return (_why_not_fundus(evidence),)
    return (
        *_flaws(evidence),
        *([UNFAMILIAR] if signs.unfamiliar else []),
        *_retinopathy(signs, evidence),
        *_view(signs, evidence),
        *(words for finding, words in POSSIBLE.items() if signs.possible[finding]),
        *(["the grade is in doubt"] if signs.unsure else []),
        *(["too little fine detail to rule disease out"] if signs.coarse and not signs.poor else []),
        *NEXT_STEP.get(decision, ()),
    )


def _why_not_fundus(evidence: Evidence) -> str:
    if evidence.blank:
        return "the picture is blank; retake it"
    if evidence.monochrome:
        return "the picture is greyscale or red-free; only colour fundus photographs are graded"
    return "this is not a colour fundus photograph"


def _retinopathy(signs: Signs, evidence: Evidence) -> Iterator[str]:
    if signs.severe:
        yield _stated("severe or proliferative retinopathy", evidence.severe)
    if signs.referable:
        yield _stated("referable retinopathy", evidence.referable)
    elif signs.possible["referable"]:
        yield f"referable retinopathy not ruled out ({percent(float(evidence.referable))})"


def _view(signs: Signs, evidence: Evidence) -> Iterator[str]:
    disease_shows = signs.referable or signs.severe
    if signs.cataract and signs.poor:
        yield "cloudy view, probably cataract"
        if not disease_shows:
            yield "retinopathy cannot be assessed"
    elif signs.cataract:
        yield _stated("cataract", evidence.cataract)
    else:
        if signs.obscured:
            yield "the view is poor" if disease_shows else "too blurred, dark or obscured to rule disease out"
        if signs.possible["cataract"]:
            yield "possible cataract"


def _flaws(evidence: Evidence) -> Iterator[str]:
    if evidence.tiny:
        yield "the picture is too small to show lesions"
    if evidence.misshapen:
        yield "the picture does not show one round field"
    if evidence.blank or evidence.monochrome or evidence.tinted:
        yield "the picture has only one hue"


def _stated(disease: str, probability: Value) -> str:
    return f"{disease} {'likely' if probability >= 0.6 else 'suspected'} ({percent(float(probability))})"
