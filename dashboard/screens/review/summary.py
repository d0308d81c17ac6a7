"""Put into words what stands around the photographs: the patient, warnings, and the model's answer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.clinic.records.cases import Case, label_of
from posterior_pole.clinic.records.signoffs import SignOff
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.findings import also_look_for, findings_of
from posterior_pole.clinic.review.masking import counts_as_masked
from posterior_pole.clinic.review.model_answer import EyeAnswer, VisitAnswer
from posterior_pole.clinic.review.open_visit import OpenVisit
from posterior_pole.dashboard.components.histograms.histograms import describe_histograms
from posterior_pole.dashboard.components.viewer.viewer import Photographs
from posterior_pole.dashboard.ui.badges import colour_of
from posterior_pole.inference.histogram_rows import histogram_rows, severity_line
from posterior_pole.referral.clinician_grade import OUTCOME_LABELS, EyeGrade, eye_label
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.reasons import ROUTINE
from posterior_pole.terms import GRADES


def title(visit: Visit) -> str:
    return " ".join(filter(None, [visit.cases[0].display_name, visit.patient.name]))


def facts(visit: Visit) -> list[str]:
    age = "" if visit.age is None else f"age {visit.age}"
    day = str(visit.taken) if visit.cases[0].date_known else f"uploaded {visit.taken}"
    return [fact for fact in (age, visit.patient.sex, day) if fact]


def notices(photographs: Photographs, signed_elsewhere: bool) -> list[dict[str, str]]:
    visit, found = photographs.opened.visit, []
    if signed_elsewhere and visit.signoff:
        text = (
            f"by {visit.signoff.signature}. Anything that you had entered is kept; sign it to amend theirs."
        )
        found.append(("yellow", "Signed elsewhere while you had it open,", text))
    if visit.needs_second_look and visit.signoff:
        text = f"{' '.join(visit.signoff.disagreements)} Look again, and then amend your grades or keep them."
        found.append(("red", "Second look.", text))
    if visit.reopened and visit.signoff:
        text = f"{visit.reopened} It was signed as: {_grades(visit.signoff)}. {visit.signoff.action}."
        found.append(("yellow", "Sign this visit again.", text))
    if names := [case.name for case in visit.cases if photographs.contradicts_its_eye(case)]:
        text = (
            f"The disc and the fovea lie as in the other eye in {', '.join(names)}. "
            "Unless the camera inverts its pictures, correct that under More, Details."
        )
        found.append(("yellow", "Wrong eye?", text))
    return [{"colour": colour, "title": title, "text": text} for colour, title, text in found]


def decision(photographs: Photographs) -> dict[str, Any]:
    """Return the banner: a label, a headline and a short list."""
    visit, answer = photographs.opened.visit, photographs.opened.answer
    caveat = [f"Cannot clear the patient: {visit.caveat}"] if visit.caveat else []
    if answer is None:
        hidden = "The model's answer is hidden until you sign"
        shown = [] if counts_as_masked(visit) else ["It was shown earlier, so this will count as unmasked"]
        return _banner("yellow", "Masked", hidden, [*shown, *caveat])
    headline, *details = _reasons(answer, photographs.results)
    if visit.signed and visit.signoff and not visit.needs_second_look:
        outcome = visit.signoff.grade.outcome
        label = f"Signed as {OUTCOME_LABELS[outcome]}"
        return _banner(
            colour_of(outcome), label, "", [str(visit.signoff.action), f"The model said: {headline}"]
        )
    if visit.signoff:  # The visit's own status is the signed one.
        worst = answer.ranked[0][1]
        return _banner(
            colour_of(worst.decision, worst.priority),
            f"The model says {label_of(worst.decision, worst.priority)}",
            headline,
            details,
        )
    return _banner(colour_of(visit.status, visit.priority), visit.label, headline, [*caveat, *details])


def last_visit(opened: OpenVisit) -> dict[str, str] | None:
    if (previous := opened.previous) is None:
        return None
    text = _grades(previous.signoff) if previous.signoff else "not signed"
    return {"title": f"Last visit {previous.taken}:", "text": text}


def _grades(signoff: SignOff) -> str:
    eyes = signoff.grade.eyes.items()
    return (
        "; ".join(f"{side or 'eye not known'}, {_what_was_found(grade)}" for side, grade in eyes)
        or "no fundus photograph"
    )


def _what_was_found(grade: EyeGrade) -> str:
    return str(replace(grade, maculopathy=grade.maculopathy or None, cataract=grade.cataract or None))


def posteriors(photographs: Photographs, case: Case, level: float) -> dict[str, Any]:
    """Return a photograph's histograms, under the grade of its whole eye."""
    visit, answer, stored = photographs.opened.visit, photographs.opened.answer, photographs.results[case.id]
    result, grade = stored.result, answer.eyes[case.eye].grade if answer else None
    text = f"Whole eye: {GRADES[grade]}" if grade is not None and len(visit.of_eye(case.eye)) > 1 else ""
    remark = severity_line(result, stored.policy, level)
    if not result.verdict.gradable:
        remark = f"No grade is given: this photograph is too poor to show every lesion. {remark}"
    return {
        "title": photographs.name(visit, case),
        "text": text,
        "histograms": describe_histograms(histogram_rows(result, stored.policy), level),
        "remark": remark,
    }


def _banner(colour: str, label: str, headline: str, details: list[str]) -> dict[str, Any]:
    return {"colour": colour, "label": label, "headline": headline, "details": details}


def _reasons(answer: VisitAnswer, results: Mapping[int, StoredResult]) -> list[str]:
    """Return the worse eye's reasons, and then the other's headline."""
    (_, worst), *others = answer.ranked
    advice = dict.fromkeys(
        also_look_for(findings_of(stored)).removesuffix(".") for stored in results.values()
    )
    if worst.decision is Decision.ROUTINE:
        return [*map(str.capitalize, ROUTINE), *filter(None, advice)]
    return [
        answer.reason,
        *worst.verdict.details,
        *(f"{eye_label(side)}: {_main_reason(eye)}" for side, eye in others),
        *filter(None, advice),
    ]


def _main_reason(eye: EyeAnswer) -> str:
    """A field without the macula is not routine on its own, although its eye may be."""
    return ROUTINE[0] if eye.decision is Decision.ROUTINE else eye.verdict.reasons[0]
