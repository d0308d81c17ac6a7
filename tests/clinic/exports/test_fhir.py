import base64
import json
import re
from datetime import date

import pytest
from fhir.resources.R4B.bundle import Bundle

from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from posterior_pole.referral.clinician_grade import EyeGrade
from signing import sign_visit


def resources(file):
    """Validate a Bundle, and return its resources by type, and its Observations by their LOINC codes."""
    text = file.read_text("utf-8")
    Bundle.model_validate_json(text)
    assert not re.search(
        r'null|""|\[\]|\{\}', re.sub(r'"data": ".*"', "", text)
    )  # FHIR allows nothing empty.
    entries = json.loads(text)["entry"]
    assert set(re.findall(r'"reference": "(.*)"', text)) <= {entry["fullUrl"] for entry in entries}
    found = [entry["resource"] for entry in entries]
    return {
        code(one["code"]) if one["resourceType"] == "Observation" else one["resourceType"]: one
        for one in found
    }


def code(concept):
    return concept["coding"][0]["code"] if "coding" in concept else concept["text"]


@pytest.mark.parametrize(("grade", "answer"), list(enumerate(["43-9", "44-7", "45-4", "46-2", "48-8"])))
def test_each_eye_has_its_own_code_and_answer(store, visit, export, grade, answer):
    sign_visit(store, visit(), 1, left=grade)
    found = resources(*export("fhir"))
    assert code(found["71490-7"]["valueCodeableConcept"]) == f"LA186{answer}"
    assert code(found["71491-5"]["valueCodeableConcept"]) == "LA18644-7"
    assert (found["71490-7"]["bodySite"], len(found["DiagnosticReport"]["result"])) == (
        {"text": "Left eye"},
        2,
    )


def test_the_bundle_has_the_patient_the_findings_the_action_and_the_letter(store, visit, export, pages):
    case = visit(PatientID="7", PatientName="张^伟", PatientBirthDate="19600102", PatientSex="F")
    sign_visit(store, case, 3, left=EyeGrade(2, True, laser_scars=True))
    found = resources(*export("fhir"))
    patient, report, request = (found[kind] for kind in ("Patient", "DiagnosticReport", "ServiceRequest"))
    assert (patient["identifier"], patient["name"]) == ([{"value": "7"}], [{"text": "张 伟"}])
    assert (patient["birthDate"], patient["gender"]) == ("1960-01-02", "female")
    findings = {code(one["code"]): code(one["valueCodeableConcept"]) for one in found["71490-7"]["component"]}
    assert findings == {"71488-1": "LA9633-4", "Laser scars": "LA9633-4"}
    assert code(found["71491-5"]["component"][0]["valueCodeableConcept"]) == "LA9634-2"
    assert (report["status"], report["effectiveDateTime"]) == ("final", "2025-03-04")
    action = f"Urgent referral: to be seen by {request['occurrencePeriod']['end']}"
    assert request["priority"] == "urgent"
    assert report["conclusion"].startswith(action)
    assert action in pages(base64.b64decode(report["presentedForm"][0]["data"]))[0]


def test_an_eye_without_a_grade_says_why_and_never_reads_as_healthy(store, photograph, export):
    sign_visit(store, photograph("right.png", "ungradable"), None)
    found = resources(*export("fhir"))
    reasons = [code(found[eye]["dataAbsentReason"]) for eye in ("71491-5", "71490-7")]
    assert reasons == ["unknown", "not-performed"]
    assert "valueCodeableConcept" not in json.dumps(found)


def test_an_amended_visit_replaces_its_file_under_the_same_identifiers(store, visit, export, signed_days_ago):
    def identifiers(found):
        return {kind: (one["id"], kind == "Patient" or one["identifier"]) for kind, one in found.items()}

    signed_days_ago(3)
    sign_visit(store, case := visit())
    before = resources(*export("fhir"))
    signed_days_ago(0)
    amend_patient(store, case.patient.id, "70", "Ann", "Me")
    (file,) = export("fhir")
    assert (file.name[:13], resources(file)["DiagnosticReport"]["status"]) == ("70-2025-03-04", "amended")
    sign_visit(store, case, 2)
    after = resources(*export("fhir"))
    assert identifiers(after) == identifiers(before)
    assert (after["71490-7"]["status"], code(after["71490-7"]["valueCodeableConcept"])) == (
        "amended",
        "LA18645-4",
    )


def test_a_photograph_that_is_moved_takes_no_identifier_to_another_patient(store, visit, export):
    sign_visit(store, case := visit())
    before = resources(*export("fhir", into="before"))
    amend_case(store, case.id, "8", case.eye, date(2025, 3, 4), "Me")
    sign_visit(store, case)
    after = resources(*export("fhir"))
    assert not {one["id"] for one in before.values()} & {one["id"] for one in after.values()}
