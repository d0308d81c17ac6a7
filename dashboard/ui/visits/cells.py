"""Fill the cells that several lists of visits share, and follow a click on one of them."""

from posterior_pole.clinic.exports.letters.wording import findings_present
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.dashboard.components.listing.listing import Part
from posterior_pole.dashboard.state.session import open_case, open_patient
from posterior_pole.dashboard.ui.badges import LOOKS, colour_of
from posterior_pole.referral.clinician_grade import EyeGrade
from posterior_pole.terms import GRADES


def opens(visit: Visit) -> tuple[str, int]:
    return "visit", visit.id


def follow(clicked: tuple[str, int] | None) -> None:
    """Go to the patient or the visit that was clicked, if one was."""
    match clicked:
        case "patient", patient_id:
            open_patient(patient_id)
        case "visit", case_id:
            open_case(case_id)


def patient_cell(visit: Visit) -> list[Part]:
    patient = visit.patient
    identifier = Part(patient.identifier or visit.cases[0].name, "strong", click=("patient", patient.id))
    return [identifier, Part(patient.name, "small")] if patient.name else [identifier]


def status_badge(visit: Visit) -> Part:
    colour, icon = colour_of(visit.status, visit.priority), LOOKS[visit.status][1]
    return Part(visit.label, "badge", colour, icon.removeprefix(":material/").rstrip(":"), opens(visit))


def grade_name(grade: int | None) -> str:
    return "Ungradable" if grade is None else GRADES[grade]


def signed_eye_cell(grade: EyeGrade | None) -> list[Part]:
    """Return the grade, and the findings under it."""
    if grade is None:
        return [Part("No photograph", "small")]
    return [Part(grade_name(grade.grade)), *(Part(finding, "small") for finding in findings_present(grade))]
