"""Write a visit's letter as a DICOM Encapsulated PDF (PS3.3 A.45.1), in its photographs' study."""

import io
import re
from copy import deepcopy
from importlib.metadata import version

from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian

from posterior_pole.clinic.exports.letters.letter import LOINC_CODE, TITLE, title_of
from posterior_pole.clinic.exports.selection import Report
from posterior_pole.clinic.records.amendments import former_patients
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.patients import Patient, differences
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.identity import real_birth_date
from posterior_pole.imaging.io.dicom import read_dicom
from posterior_pole.imaging.io.reader import is_dicom
from posterior_pole.imaging.metadata import identify_stream

PATIENT_AND_STUDY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyInstanceUID", "StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
"""These must be present, if only empty."""
IF_PRESENT = (
    *("IssuerOfPatientID", "IssuerOfPatientIDQualifiersSequence", "OtherPatientIDsSequence"),
    *("StudyDescription", "IssuerOfAccessionNumberSequence"),
)
SEXES = {"female": "F", "male": "M", "other": "O"}
SERIES_NUMBER = 900
"""It is high, so that viewers list the letter after the photographs."""
LONGEST_TEXT = 64


def as_dicom(store: Store, report: Report, letter: bytes, clinic: str) -> bytes:
    """Return the letter as a DICOM file.

    An amended letter is a new instance in the same series, because an archive that already holds an
    instance's UID may discard the new file without a word.
    """
    cases = sorted(report.visit.cases, key=lambda case: case.id)
    sources = [tags for case in cases if (tags := _source_tags(store, case))]
    dataset = _beside(sources[0]) if sources else _in_own_study(report)
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID = EncapsulatedPDFStorage
    dataset.SOPInstanceUID = _uid(report, f"revision {report.revision} in {dataset.StudyInstanceUID}")
    dataset.SeriesInstanceUID = _uid(report, f"series in {dataset.StudyInstanceUID}")
    dataset.Modality, dataset.ConversionType = "DOC", "WSD"
    dataset.SeriesNumber, dataset.SeriesDescription = SERIES_NUMBER, TITLE
    dataset.InstanceNumber, dataset.DocumentTitle = report.number, title_of(report.amended)
    dataset.Manufacturer, dataset.SoftwareVersions = "Posterior Pole", version("posterior-pole")
    dataset.InstitutionName = _text(clinic)
    dataset.ContentDate, dataset.ContentTime = f"{report.changed:%Y%m%d}", f"{report.changed:%H%M%S}"
    dataset.AcquisitionDateTime = f"{report.visit.taken:%Y%m%d}"
    dataset.BurnedInAnnotation, dataset.VerificationFlag = "YES", "VERIFIED"
    dataset.ConceptNameCodeSequence = [_code("LN", *LOINC_CODE)]
    if references := [_reference(tags) for tags in sources if tags.get("SOPInstanceUID")]:
        dataset.SourceInstanceSequence = references
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument, dataset.EncapsulatedDocumentLength = letter, len(letter)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def _source_tags(store: Store, case: Case) -> Dataset | None:
    """Return a DICOM photograph's tags, unless they name somebody other than the patient on record."""
    if not case.has_picture:
        return None
    path = store.originals.path(case.file)
    try:
        stream = io.BytesIO(path.read_bytes())
    except OSError as error:
        cause = f"it cannot be read ({error.strerror}); upload that photograph again"
        raise UnreadableFileError(str(path), cause) from None
    if not is_dicom(stream):
        return None
    tagged = identify_stream("", stream)
    if tagged.source_id != case.patient.source_id:
        return None
    # A name that was mended is still that patient's. A photograph that was moved to a namesake is not.
    if differences(tagged, case.patient) and former_patients(store, case.id):
        return None
    stream.seek(0)
    tags = read_dicom(stream, tags_only=True)
    return tags if tags.get("StudyInstanceUID") else None


def _beside(source: Dataset) -> Dataset:
    """Start a file with the source's patient and study, letter for letter, as archives match on them."""
    source.decode()
    dataset = _with_patient_and_study({})
    for keyword in (*PATIENT_AND_STUDY, *IF_PRESENT):
        if keyword in source:
            dataset.add(deepcopy(source[keyword]))
    return dataset


def _in_own_study(report: Report) -> Dataset:
    dataset = _with_patient_and_study(_patient_tags(report.visit.patient))
    dataset.StudyInstanceUID, dataset.StudyID = _uid(report, "study"), report.reference
    dataset.StudyDate, dataset.StudyDescription = f"{report.visit.taken:%Y%m%d}", "Diabetic eye screening"
    return dataset


def _with_patient_and_study(known: dict[str, str]) -> Dataset:
    dataset = Dataset()
    for keyword, value in (dict.fromkeys(PATIENT_AND_STUDY, "") | known).items():
        setattr(dataset, keyword, value)
    return dataset


def _patient_tags(patient: Patient) -> dict[str, str]:
    born = real_birth_date(patient.birth_date).replace("-", "")
    if _text(patient.identifier) != patient.identifier:  # Cut short, it might be another patient's.
        raise UnreadableFileError(
            patient.identifier,
            f"DICOM takes no backslash in a patient ID, and {LONGEST_TEXT} bytes at most; change the ID",
        )
    return {
        "PatientID": patient.identifier,
        "IssuerOfPatientID": _text(patient.issuer),
        "PatientName": _text(re.sub(r"[=^]", " ", patient.name)),
        "PatientBirthDate": born if len(born) == len("YYYYMMDD") else "",
        "PatientSex": SEXES.get(patient.sex, ""),
    }


def _text(text: str) -> str:
    """Fit text into one value, which a backslash would split in two."""
    plain = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).replace("\\", "/").split())
    return plain.encode()[:LONGEST_TEXT].decode(errors="ignore")


def _uid(report: Report, part: str) -> str:
    return f"2.25.{report.uuid_of(part).int}"  # PS3.5 B.2 makes a UID of any UUID in this way.


def _code(scheme: str, value: str, meaning: str) -> Dataset:
    code = Dataset()
    code.CodingSchemeDesignator, code.CodeValue, code.CodeMeaning = scheme, value, meaning
    return code


def _reference(source: Dataset) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = source.get("SOPClassUID") or source.file_meta.MediaStorageSOPClassUID
    reference.ReferencedSOPInstanceUID = source.SOPInstanceUID
    return reference
