"""Choose a letter's words. It names no file, since a file's name may give another patient or eye."""

from collections.abc import Mapping

from posterior_pole.clinic.exports.letters.letter import TITLE, EyeColumn, Letter, title_of
from posterior_pole.clinic.exports.selection import Report
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.model_answer import VisitAnswer
from posterior_pole.clinic.store.settings import Settings
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import (
    OTHER_DISEASES,
    OUTCOME_LABELS,
    REFERRALS,
    EyeGrade,
    eye_label,
)
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import GRADES, NOTICE

Pictures = Mapping[Eye | None, bytes | None]

ADVICE = {
    Decision.ROUTINE: (
        "You do not need to see an eye specialist because of this screening. Diabetic eye disease can "
        "develop without symptoms, so please come to the next one."
    ),
    Decision.REFER: (
        "An eye specialist should examine you by this date, even if you see well now. "
        "Please contact us if you do not receive an appointment."
    ),
    Decision.URGENT: (
        "An eye specialist should examine you as soon as possible, and by this date at the latest, even if "
        "you see well now. Please contact us at once if you do not receive an appointment."
    ),
    Decision.UNGRADABLE: (
        "The photographs were not enough to assess both eyes, so disease has not been ruled out. "
        "Please come back for new ones. If those fail too, an eye specialist should examine you."
    ),
}
SAFETY_NET = "If your sight suddenly gets worse, seek care the same day."
SMALL_PRINT = (
    "Retinopathy is damage to the back of the eye. NPDR is its non-proliferative stage, and PDR the later, "
    "proliferative one. Maculopathy affects the part that gives sharp central sight. Screening does not find "
    f"every eye disease, and does not replace an eye examination. Prepared with Posterior Pole. {NOTICE}"
)
PROVISIONAL = "Provisional: do not send this letter."


def final_letter(report: Report, clinic: Settings, pictures: Pictures) -> Letter:
    visit, signoff = report.visit, report.signoff
    closing = [("Note", signoff.note)] if signoff.note else []
    closing += [("Signed by", signoff.reviewer), ("Signed on", f"{signoff.at:%Y-%m-%d at %H:%M}")]
    if report.amended:
        replaces = f"On {report.changed:%Y-%m-%d}. This replaces any earlier letter about this visit."
        closing.append(("Amended", replaces))
    advice = [f"{ADVICE[report.action.outcome]} {SAFETY_NET}"]
    if visit.caveat and not report.action.is_referral:
        advice.insert(0, f"This visit cannot rule out disease: {visit.caveat}.")
    lines = {side: _signed_lines(grade) for side, grade in signoff.grade.eyes.items()}
    return Letter(
        clinic=clinic.clinic_name,
        address=clinic.clinic_address.strip().splitlines(),
        title=title_of(report.amended),
        marks=[],
        patient=_details(visit),
        action=str(report.action),
        pressing=report.action.is_referral,
        advice=advice,
        eyes=_columns(pictures, lines),
        closing=closing,
        small_print=SMALL_PRINT,
        footer=[*_footer(visit), f"Reference {report.reference}"],
    )


def provisional_letter(
    visit: Visit, answer: VisitAnswer | None, clinic: Settings, pictures: Pictures
) -> Letter:
    """Word a visit that is not finished. It gives no date and no advice, which only a clinician can."""
    if visit.signoff and visit.signed:
        action = f"Signed, but not final: {OUTCOME_LABELS[visit.signoff.grade.outcome]}"
        lines = {side: _signed_lines(grade) for side, grade in visit.signoff.grade.eyes.items()}
    elif answer:
        action = f"Not signed. So far: {visit.label}"
        lines = {side: _model_lines(eye.grade, eye.verdict.label) for side, eye in answer.eyes.items()}
    else:
        action, lines = "Not signed", {}
    return Letter(
        clinic=clinic.clinic_name,
        address=clinic.clinic_address.strip().splitlines(),
        title=TITLE,
        marks=[PROVISIONAL],
        patient=_details(visit),
        action=action,
        pressing=visit.priority or visit.status in REFERRALS,
        advice=[_why_provisional(visit)],
        eyes=_columns(pictures, {side: ["Not graded yet"] for side in visit.sides} | lines),
        closing=[("Signed by", visit.signoff.signature if visit.signoff and visit.signed else "Nobody yet")],
        small_print=SMALL_PRINT,
        footer=_footer(visit),
    )


def _why_provisional(visit: Visit) -> str:
    if visit.reopened:
        return f"{visit.reopened} A clinician must sign this visit again."
    if not visit.signed:
        return "A clinician has yet to review this visit, and may decide otherwise."
    if visit.needs_second_look:
        return "This visit is waiting for a second look."
    return "Somebody must first confirm whose photographs these are."


def _details(visit: Visit) -> list[tuple[str, str]]:
    patient, dated = visit.patient, any(case.date_known for case in visit.cases)
    details = [
        ("Name", patient.name),
        ("Patient ID", patient.identifier or "Not identified"),
        ("Date of birth", patient.birth_date),
        ("Photographed on" if dated else "Received on", str(visit.taken)),
    ]
    return [(label, value) for label, value in details if value]


def _footer(visit: Visit) -> list[str]:
    return [visit.patient.identifier or "Patient not identified", str(visit.taken)]


def _columns(pictures: Pictures, lines: Mapping[Eye | None, list[str]]) -> list[EyeColumn]:
    """Give each side its picture and its lines, of which the first is the headline."""
    return [
        EyeColumn(eye_label(side), pictures.get(side), lines[side][0], lines[side][1:])
        if side in lines
        else EyeColumn(eye_label(side), None, "Not assessed", [])
        for side in (*Eye, None)
        if side in lines or (side and None not in lines)  # A photograph of an unknown eye may be of this one.
    ]


def findings_present(grade: EyeGrade) -> list[str]:
    """Name what the eye has besides its retinopathy."""
    findings = {
        "Maculopathy involving the centre" if grade.centre_involved else "Maculopathy": grade.maculopathy,
        "Cataract": grade.cataract,
        "Laser scars": grade.laser_scars,
        **{label.capitalize(): name in grade.other_disease for name, label in OTHER_DISEASES.items()},
    }
    return [finding for finding, present in findings.items() if present]


def _signed_lines(grade: EyeGrade) -> list[str]:
    lines = ["Could not be graded" if grade.grade is None else _named(grade.grade)]
    if not grade.maculopathy:
        lines.append("Maculopathy not assessed" if grade.maculopathy is None else "No maculopathy")
    return [*lines, *findings_present(grade)]


def _model_lines(grade: int | None, decision: str) -> list[str]:
    return [f"Model: {decision}", *([] if grade is None else [f"Most probable: {_named(grade)}"])]


def _named(grade: int) -> str:
    return f"{GRADES[grade]} (grade {grade})"
