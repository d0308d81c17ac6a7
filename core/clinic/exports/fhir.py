"""Write a signed visit as a FHIR R4 Bundle. What has no standard code is given as text."""

import base64
import json
from typing import Any

from posterior_pole.clinic.exports.letters.letter import LOINC_CODE, TITLE
from posterior_pole.clinic.exports.selection import Report
from posterior_pole.clinic.records.patients import Patient
from posterior_pole.imaging.identity import Eye, real_birth_date
from posterior_pole.referral.clinician_grade import OTHER_DISEASES, EyeGrade, eye_label
from posterior_pole.referral.decision import Decision

Json = dict[str, Any]

LOINC, HL7 = "http://loinc.org", "http://terminology.hl7.org/CodeSystem"
SEVERITY = {
    Eye.RIGHT: ("71491-5", "Right eye Diabetic retinopathy severity level by Ophthalmoscopy"),
    Eye.LEFT: ("71490-7", "Left eye Diabetic retinopathy severity level by Ophthalmoscopy"),
}
SEVERITY_ANSWERS = (
    ("LA18643-9", "No apparent retinopathy"),
    ("LA18644-7", "Mild non-proliferative retinopathy"),
    ("LA18645-4", "Moderate non-proliferative retinopathy"),
    ("LA18646-2", "Severe non-proliferative retinopathy"),
    ("LA18648-8", "Proliferative retinopathy"),
)
"""These are LOINC's answer list LL2117-1, in the order of the grades."""
MACULOPATHY = {
    Eye.RIGHT: ("71489-9", "Right eye Macular edema by Ophthalmoscopy"),
    Eye.LEFT: ("71488-1", "Left eye Macular edema by Ophthalmoscopy"),
}
PRESENCE = {True: ("LA9633-4", "Present"), False: ("LA9634-2", "Absent")}
METHOD = "Colour fundus photography, graded by a clinician"
REQUESTS = {
    Decision.ROUTINE: "Diabetic eye screening",
    Decision.UNGRADABLE: "Repeat fundus photography",
    Decision.REFER: "Referral to an eye specialist",
    Decision.URGENT: "Urgent referral to an eye specialist",
}


def as_fhir(report: Report, letter: bytes, clinic: str) -> bytes:
    """Return the report, its patient, an Observation for each eye and the action, as JSON."""
    resources = [
        _diagnostic_report(report, letter, clinic),
        _resource(report, "Patient", "patient") | _patient(report.visit.patient),
        *(_observation(report, eye) for eye in Eye),
        _service_request(report),
    ]
    bundle = _resource(report, "Bundle", "bundle") | {
        "identifier": _identifier(report, "bundle"),
        "type": "collection",
        "timestamp": report.changed.isoformat(),
        "entry": [{"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource} for resource in resources],
    }
    return json.dumps(bundle, indent=2, ensure_ascii=False).encode()


def _diagnostic_report(report: Report, letter: bytes, clinic: str) -> Json:
    signoff = report.signoff
    grades = [f"{eye_label(side)}: {grade}." for side, grade in signoff.grade.eyes.items()]
    note = f"Note: {signoff.note}" if signoff.note else ""
    attachment = {"contentType": "application/pdf", "title": TITLE, "data": base64.b64encode(letter).decode()}
    resource = _result(report, "DiagnosticReport", "report") | {
        "code": _concept(LOINC, *LOINC_CODE),
        "resultsInterpreter": [{"display": signoff.reviewer}],
        "result": [_reference(report, eye) for eye in Eye],
        "conclusion": " ".join([f"{report.action}.", *grades, note]).strip(),
        "presentedForm": [attachment],
    }
    return resource | {"performer": [{"type": "Organization", "display": clinic}]} if clinic else resource


def _patient(patient: Patient) -> Json:
    identifier: Json = {"value": patient.identifier}
    if patient.issuer:
        identifier["assigner"] = {"display": patient.issuer}
    details = {
        "identifier": patient.identifier and [identifier],
        "name": patient.name and [{"text": patient.name}],
        "gender": patient.sex,
        "birthDate": real_birth_date(patient.birth_date),
    }
    return {name: value for name, value in details.items() if value}


def _observation(report: Report, eye: Eye) -> Json:
    """An eye without a grade has an Observation too, which takes back any grade exported for it before."""
    grade = report.signoff.grade.eyes.get(eye)
    observation = _result(report, "Observation", eye) | {
        "category": [_concept(f"{HL7}/observation-category", "exam", "Exam")],
        "code": _concept(LOINC, *SEVERITY[eye]),
        "performer": [{"display": report.signoff.reviewer}],
        "bodySite": {"text": eye_label(eye)},
        "method": {"text": METHOD},
    }
    if grade is None:
        return observation | _absent(
            "not-performed", "Not Performed", "No photograph is known to be of this eye"
        )
    if components := _components(eye, grade):
        observation["component"] = components
    if grade.grade is None:
        return observation | _absent("unknown", "Unknown", "Ungradable")
    return observation | {"valueCodeableConcept": _concept(LOINC, *SEVERITY_ANSWERS[grade.grade])}


def _components(eye: Eye, grade: EyeGrade) -> list[Json]:
    """Return the findings besides the grade. One that was not assessed is left out, and is never "Absent"."""
    findings = [
        (_concept(LOINC, *MACULOPATHY[eye]) | {"text": "Maculopathy"}, grade.maculopathy),
        ({"text": "Maculopathy involving the centre"}, grade.centre_involved or None),
        ({"text": "Cataract"}, grade.cataract),
        ({"text": "Laser scars"}, grade.laser_scars or None),
        *(({"text": OTHER_DISEASES[name].capitalize()}, True) for name in sorted(grade.other_disease)),
    ]
    return [
        {"code": code, "valueCodeableConcept": _concept(LOINC, *PRESENCE[present])}
        for code, present in findings
        if present is not None
    ]


def _service_request(report: Report) -> Json:
    action = report.action
    return _resource(report, "ServiceRequest", "action") | {
        "identifier": [_identifier(report, "action")],
        "status": "active",
        "intent": "proposal",
        "priority": "urgent" if action.outcome is Decision.URGENT else "routine",
        "code": {"text": REQUESTS[action.outcome]},
        "subject": _reference(report, "patient"),
        "occurrencePeriod": {"end": action.due.isoformat()},
        "authoredOn": report.signoff.at.isoformat(),
        "requester": {"display": report.signoff.reviewer},
        "reasonReference": [_reference(report, "report")],
    }


def _result(report: Report, kind: str, part: str) -> Json:
    """Return what a DiagnosticReport and an Observation have in common."""
    return _resource(report, kind, part) | {
        "identifier": [_identifier(report, part)],
        "status": "amended" if report.amended else "final",
        "subject": _reference(report, "patient"),
        "effectiveDateTime": report.visit.taken.isoformat(),
        "issued": report.changed.isoformat(),
    }


def _resource(report: Report, kind: str, part: str) -> Json:
    return {"resourceType": kind, "id": str(report.uuid_of(part))}


def _identifier(report: Report, part: str) -> Json:
    return {"system": "urn:ietf:rfc:3986", "value": report.uuid_of(part).urn}


def _reference(report: Report, part: str) -> Json:
    return {"reference": report.uuid_of(part).urn}


def _concept(system: str, code: str, display: str) -> Json:
    return {"coding": [{"system": system, "code": code, "display": display}]}


def _absent(code: str, display: str, reason: str) -> Json:
    return {"dataAbsentReason": _concept(f"{HL7}/data-absent-reason", code, display) | {"text": reason}}
