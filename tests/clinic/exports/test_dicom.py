import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pydicom
import pytest

from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from posterior_pole.clinic.store.settings import Settings, save_settings
from servers import COMMAND
from signing import sign_visit

ORTHANC = shutil.which("Orthanc", path=f"{os.environ['PATH']}:{COMMAND.parent}:/usr/sbin")
ON_LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net"]
TAGS = {
    "SpecificCharacterSet": "ISO_IR 100",
    "PatientID": "Ab7",
    "IssuerOfPatientID": "Hôpital Nord",
    "PatientName": "Müller^Jürgen",
    "PatientBirthDate": "19600102",
    "PatientSex": "M",
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.71",
    "SeriesInstanceUID": "1.2.826.0.1.3680043.8.498.72",
    "StudyDate": "20250304",
    "StudyTime": "093000",
    "StudyID": "12",
    "AccessionNumber": "A99",
}
SHARED = TAGS.keys() - {"SpecificCharacterSet", "SeriesInstanceUID"}


def test_the_letter_joins_its_photographs_study_and_patient(store, visit, cases, export):
    sign_visit(store, visit(**TAGS))
    dataset = pydicom.dcmread(*export("dicom"))
    assert {name: str(dataset.get(name)) for name in SHARED} == {name: TAGS[name] for name in SHARED}
    assert dataset.SOPClassUID == "1.2.840.10008.5.1.4.1.1.104.1"
    assert dataset.SeriesInstanceUID != TAGS["SeriesInstanceUID"]
    sources = [pydicom.dcmread(store.originals.path(case.file)).SOPInstanceUID for case in cases()]
    assert [item.ReferencedSOPInstanceUID for item in dataset.SourceInstanceSequence] == sources
    (letter,) = export("pdf", into="letters")
    assert dataset.EncapsulatedDocument[: dataset.EncapsulatedDocumentLength] == letter.read_bytes()


def test_a_name_in_another_character_set_survives(store, visit, export):
    name = "Yamada^Tarou=山田^太郎=やまだ^たろう"
    sign_visit(
        store,
        visit(
            **TAGS
            | {"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": name, "IssuerOfPatientID": ""}
        ),
    )
    assert pydicom.dcmread(*export("dicom")).PatientName == name


def test_a_photograph_given_to_another_patient_leaves_the_study_of_its_tags(store, photograph, export):
    case = photograph("one", ImageLaterality="R", **TAGS)
    amend_case(store, case.id, "8", case.eye, case.taken, "Me")
    sign_visit(store, case)
    (file,) = export("dicom")
    assert pydicom.dcmread(file).PatientID == "8"
    assert not any(
        TAGS[name].encode() in file.read_bytes() for name in ("StudyInstanceUID", "IssuerOfPatientID")
    )
    assert "SourceInstanceSequence" not in pydicom.dcmread(file)


@pytest.mark.parametrize("tags", [TAGS, {}], ids=["DICOM", "PNG"])
def test_an_amendment_is_a_later_instance_in_the_same_series(store, visit, export, tags):
    sign_visit(store, case := visit(**tags))
    first = export("dicom")[0].read_bytes()
    (file,) = export("dicom")
    assert file.read_bytes() == first
    before = pydicom.dcmread(file)
    amend_patient(store, case.patient.id, case.patient.identifier, "Mueller Juergen", "Me")
    sign_visit(store, case, 3)
    assert export("dicom") == [file]
    after = pydicom.dcmread(file)
    assert (after.StudyInstanceUID, after.SeriesInstanceUID) == (
        before.StudyInstanceUID,
        before.SeriesInstanceUID,
    )
    assert after.SOPInstanceUID != before.SOPInstanceUID
    assert after.InstanceNumber > before.InstanceNumber
    assert after.DocumentTitle.endswith("(amended)")


def test_an_id_that_dicom_cannot_hold_is_named_and_the_rest_go_on(store, visit, export, capsys):
    for patient in "78":
        sign_visit(store, case := visit(patient))
    amend_patient(store, case.patient.id, "8\\1", "", "Me")
    assert [pydicom.dcmread(file).PatientID for file in export("dicom", status=1)] == ["7"]
    assert "8_1-2025-03-04 was not exported" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
def test_dciodvfy_finds_no_error(store, visit, photograph, export):
    save_settings(store, Settings(clinic_name="Klinik für Augen\\heilkunde " * 4))
    for case in (visit(**TAGS), visit("8"), photograph("right.png"), named := visit("9")):
        sign_visit(store, case)
    amend_patient(store, named.patient.id, "9", "张伟=^\\" * 12, "Me")
    files = export("dicom")
    assert len(files) == 4
    for file in files:
        said = subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace").stderr
        assert "EncapsulatedPDF" in said
        assert "Error" not in said


@pytest.mark.slow
@pytest.mark.skipif(not ORTHANC, reason="Orthanc is not installed")
def test_orthanc_files_the_letter_and_its_amendment_beside_the_photographs(
    store, visit, cases, export, pages, tmp_path
):
    if not shutil.which("unshare") or subprocess.run([*ON_LOOPBACK_ONLY, "true"]).returncode:
        pytest.skip("Orthanc cannot be kept to loopback here")
    sign_visit(store, case := visit(**TAGS))
    files = [*(store.originals.path(case.file) for case in cases()), *export("dicom", into="first")]
    sign_visit(store, case, 3)
    files += export("dicom", into="second")
    (archive := tmp_path / "orthanc").mkdir()
    script = Path(__file__).parents[2] / "orthanc.py"
    held = json.loads(
        subprocess.check_output([*ON_LOOPBACK_ONLY, sys.executable, script, ORTHANC, archive, *files])
    )
    assert len(held) == 4
    assert len({(one["patient"], one["study"], one["PatientName"]) for one in held}) == 1
    letters = sorted((one for one in held if "pdf" in one), key=lambda one: int(one["InstanceNumber"]))
    first, second = (pages(bytes.fromhex(one["pdf"]))[0] for one in letters)
    assert ("Next screening due" in first, "Urgent referral" in second) == (True, True)
