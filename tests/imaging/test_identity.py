from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pydicom import Dataset

from posterior_pole import Upload
from posterior_pole.imaging.file_names import from_name
from posterior_pole.imaging.metadata import identify
from support import dicom_bytes, encoded, retina


@pytest.mark.parametrize(
    ("name", "code", "eye"),
    [
        ("123_left.jpg", "123", "left"),
        ("123_OD.JPG", "123", "right"),
        ("123_R", "123", "right"),
        ("123-os.tif", "123", "left"),
        ("123OD.jpg", "123", "right"),
        ("123_LeftEye.jpg", "123", "left"),
        ("Patient002_L.webp", "Patient002", "left"),
        ("100_r2.webp", "100", "right"),
        ("AB-123_R.jpg", "AB-123", "right"),
        ("Smith_123_R.jpg", "Smith_123", "right"),
        ("123_macula_OS (2).jpg", "123", "left"),
        ("Παππάς_12_OD.jpg", "Παππάς_12", "right"),
        ("clinic/456/left.jpg", "456", "left"),
        ("123_IMG_0001_L.jpg", "123", "left"),
        # A counter, a date or a folder of many is no patient.
        ("IMG_0001.jpg", "", None),
        ("IMG_0001_L.jpg", "", "left"),
        ("DSC00012_right.jpg", "", "right"),
        ("fundus_1_left.jpg", "", "left"),
        ("left_001.jpg", "", "left"),
        ("20121105_left.jpg", "", "left"),
        ("20250105_101500_L.jpg", "", "left"),
        ("2025-03-04/left.jpg", "", "left"),
        ("morning/left_1.jpg", "", "left"),
        ("123.jpg", "", None),
        # A placeholder is no patient, but 0 may be the first patient's number.
        *((name, "", "left") for name in ("unknown_left.jpg", "ANON_OS.jpg", "Removed/left.jpg")),
        ("0_left.jpg", "0", "left"),
        *((f"{counter}_L.jpg", "", "left") for counter in ("IM0001", "CIMG0001", "P1010001", "_MG_0001")),
        ("Topcon_OD_1001.jpg", "", "right"),
        ("Smith_left_2.jpg", "", "left"),
        ("1001/visit1/left.jpg", "1001", "left"),
        # An initial, a surname or a check letter is no eye.
        ("John_L.jpg", "", None),
        ("123_Smith_R.jpg", "", None),
        ("123_R_Smith.jpg", "", None),
        ("123_Le.jpg", "", None),
        ("12345678L.jpg", "", None),
        ("123_Wright.jpg", "", None),
        ("123_left_right.jpg", "", None),
        ("123_OU.jpg", "", None),
        ("left/123.jpg", "", None),
    ],
)
def test_a_name_gives_only_what_is_certain(name, code, eye):
    assert (from_name(name).identifier, from_name(name).eye) == (code, eye)


@given(
    code=st.from_regex(r"[A-Z]?[0-9]{1,5}", fullmatch=True).filter(lambda code: code[0] not in "LR"),
    side=st.sampled_from(
        [("left", "left"), ("OS", "left"), ("L", "left"), ("Right", "right"), ("od", "right")]
    ),
    gap=st.sampled_from("_- "),
    day=st.dates(date(2001, 1, 1), date(2025, 12, 31)),
    spelling=st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y_%m_%d", "%d-%b-%Y", "%Y%m%d_093000"]),
    order=st.sampled_from(["{code}{gap}{eye}{gap}{day}", "{day}/{code}{gap}{eye}", "{day}_{code}{gap}{eye}"]),
)
def test_every_spelling_gives_one_identity(code, side, gap, day, spelling, order):
    found = from_name(order.format(code=code, gap=gap, eye=side[0], day=day.strftime(spelling)) + ".jpg")
    assert (found.identifier, found.eye, found.taken) == (code, side[1], day)


@given(st.text(max_size=60))
def test_no_name_raises_or_gives_a_patient_without_an_eye(name):
    found = from_name(name)
    assert found.eye or not found.identifier


def test_a_date_that_reads_two_ways_is_left_to_a_person():
    assert from_name("1_L_13.02.2025.jpg").taken == date(2025, 2, 13)
    found = from_name("1_L_01-02-2025.jpg")
    assert (found.identifier, found.taken) == ("1", None)
    assert "2025-01-02 or 2025-02-01" in found.remark


@pytest.mark.parametrize(("stamp", "day"), [("2025:03:04 10:00:00", date(2025, 3, 4)), ("1980:01:01", None)])
def test_exif_dates_a_photograph_unless_the_clock_was_never_set(stamp, day):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = stamp
    assert identify(Upload("IMG_1.jpg", encoded(retina(64), "JPEG", exif=exif))).taken == day


def test_dicom_tags_come_before_the_name():
    tags = {"PatientID": "77", "PatientName": "Müller^Zoë", "ImageLaterality": "L", "StudyDate": "20240506"}
    found = identify(Upload("1_left_2025-01-01.dcm", dicom_bytes(retina(64), **tags)))
    assert (found.identifier, found.name, found.eye, found.taken) == (
        "77",
        "Müller Zoë",
        "left",
        date(2024, 5, 6),
    )


@pytest.mark.parametrize(("name", "side"), [("1_right.dcm", "L"), ("1_right.dcm", "B"), ("IM0001", "")])
def test_an_eye_on_which_tags_and_name_differ_is_unknown(name, side):
    assert identify(Upload(name, dicom_bytes(retina(64), ImageLaterality=side))).eye is None


def tagged(**tags):
    return identify(Upload("IM0001", dicom_bytes(retina(64), **tags)))


@pytest.mark.parametrize(
    "text",
    [
        *("", "-", "0000", "99999999", "XXXX", "ANON", "Anonymous", "Anonymized^Patient", "unknown", "UNK"),
        *("REMOVED", "[removed]", "DEIDENTIFIED", "De-identified", "REDACTED", "N/A", "No Name", "NO_ID"),
        *("Not available", "Doe^John", "Test^Patient", "Lastname^Firstname", "PatientID", "Unbekannt"),
        *("NOT RECORDED", "UNAVAILABLE", "Suppressed", "Anonymisé", "ANONIMIZADO", "N.N."),
    ],
)
def test_a_placeholder_is_no_id_name_or_issuer(text):
    found = tagged(PatientID=text, PatientName=text)
    assert (found.identifier, found.name) == ("", "")
    assert tagged(PatientID="7", IssuerOfPatientID=text).issuer == ""


@pytest.mark.parametrize("text", ["ANON0042", "999", "X1", "Li Na", "Nana", "Testa", "Null Anna", "张伟"])
def test_a_pseudonym_or_a_real_name_is_no_placeholder(text):
    found = tagged(PatientID=text, PatientName=text)
    assert (found.identifier, found.name) == (text, text)


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize(
    ("stamp", "day"),
    [
        *(
            (partial, None)
            for partial in ("2025", "202512", "202511", "20251200", "202512+0100", "202512-0500")
        ),
        *((whole, date(2025, 12, 3)) for whole in ("20251203", "20251203101500.5+0100", "2025.12.03")),
    ],
)
def test_a_partial_date_is_never_completed_by_a_guess(stamp, day):
    found = tagged(AcquisitionDateTime=stamp)
    assert (found.taken, "set the date" in found.remark) == (day, day is None)
    assert tagged(AcquisitionDateTime=stamp, StudyDate="20251203").taken == date(2025, 12, 3)


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize(
    ("tag", "born"),
    [("19600203", "1960-02-03"), ("1960", "1960"), ("19600000", "1960"), ("00000000", ""), ("19000101", "")],
)
def test_a_date_of_birth_is_kept_as_far_as_it_is_known(tag, born):
    assert tagged(PatientBirthDate=tag).birth_date == born


def test_an_issuer_may_be_given_as_a_universal_id():
    qualifier = Dataset()
    qualifier.UniversalEntityID = "1.2.3"
    assert tagged(PatientID="7", IssuerOfPatientIDQualifiersSequence=[qualifier]).issuer == "1.2.3"
