from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest

from posterior_pole import Upload
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.intake.receive import announce_batch, receive, refuse_early
from posterior_pole.clinic.intake.upload_log import Progress, batches, logged_uploads, progress
from posterior_pole.clinic.records.amendments import amendments
from posterior_pole.clinic.records.corrections import amend_case
from posterior_pole.clinic.retraining.label_tables import uploaded_table
from posterior_pole.clinic.review.worklist import worklist
from posterior_pole.errors import EntryError
from support import dicom_bytes, diseased, encoded, retina


def people(cases):
    found = {}
    for case in cases():
        found.setdefault(case.patient.id, []).append(case.name)
    return sorted(found.values())


def test_the_original_is_stored_at_once_under_no_name_of_the_users(store, cases):
    receive(store, Upload("../../12_left.JPG", b"bytes"), "one")
    (case,) = cases()
    file = store.originals.path(case.file)
    assert waiting(store) == [case.id]
    assert file.read_bytes() == b"bytes"
    assert file.resolve().is_relative_to(store.folder)
    assert "left" not in str(file.relative_to(store.folder))
    assert progress(store) == Progress(0, 1)


def test_both_eyes_and_dated_visits_are_one_patients(add, cases):
    for batch, name in enumerate(["ab1_left.jpg", "AB1_OD.jpg", "ab1_L_2024-05-06.jpg"]):
        add(name, batch=str(batch))
    assert len(people(cases)) == 1


@pytest.mark.parametrize(
    "name", ["IMG_0001.jpg", "IMG_0001_L.jpg", "left.jpg", "1_left.jpg", "smith_left.jpg"]
)
@pytest.mark.parametrize("where", [("", "one"), ("", "two"), ("other/", "one")])
def test_files_that_share_a_name_are_never_one_person(add, name, where):
    assert add(name).patient.id != add(where[0] + name, batch=where[1]).patient.id


def test_a_surname_joins_eyes_only_within_one_upload(add, cases):
    add("smith_left.jpg"), add("smith_right.jpg"), add("jones_left.jpg"), add("jones_right.jpg", batch="two")
    assert people(cases) == [["jones_left.jpg"], ["jones_right.jpg"], ["smith_left.jpg", "smith_right.jpg"]]


@pytest.mark.parametrize("order", [("right", "left"), ("left", "right")])
def test_a_possible_duplicates_eyes_stay_together_whichever_comes_first(add, cases, order):
    add("a/1_left.jpg")
    for eye in order:
        add(f"b/1_{eye}.jpg")
    assert people(cases) == [["a/1_left.jpg"], [f"b/1_{eye}.jpg" for eye in order]]
    assert (cases()[1].patient.identifier, cases()[1].patient.may_be_duplicate) == ("1 (2)", True)


def test_dicom_files_are_one_patients_unless_name_or_birthday_differ(store, cases):
    patients = [("Li^An", "19600101"), ("an li", ""), ("Li^An", "19710101"), ("Wu^Bo", "19600101")]
    for batch, (name, born) in enumerate(patients):
        content = dicom_bytes(retina(64), PatientID="5", PatientName=name, PatientBirthDate=born)
        receive(store, Upload("IM0001", content), str(batch))
    assert [case.patient.identifier for case in cases()] == ["5", "5", "5 (2)", "5 (3)"]


@pytest.mark.parametrize(
    ("second", "upload_status"),
    [("1_left.jpg", "repeat"), ("IMG_7.jpg", "repeat"), ("2_left.jpg", "mix-up"), ("1_right.jpg", "mix-up")],
)
def test_the_same_photograph_is_one_case(store, cases, second, upload_status):
    receive(store, Upload("1_left.jpg", b"same"), "one")
    assert receive(store, Upload(second, b"same"), "two") == upload_status
    (case,) = cases()
    assert (case.patient.identifier, case.eye, case.mixed_up) == ("1", "left", upload_status == "mix-up")


def test_a_renamed_copy_tells_whose_it_is(store, cases):
    for name in ("IMG_7.jpg", "1_left_2024-05-06.jpg"):
        receive(store, Upload(name, b"same"), "one")
    assert [(case.patient.identifier, case.eye, case.taken) for case in cases()] == [
        ("1", "left", date(2024, 5, 6))
    ]


def test_the_same_pixels_under_other_tags_are_a_mix_up(store, graded):
    files = {f"IM{code}": dicom_bytes(retina(), PatientID=code) for code in "12"}
    (case,) = graded(files | {"copy.tif": encoded(retina(), "TIFF")})
    assert (case.patient.identifier, case.mixed_up) == ("1", True)
    assert [file.upload_status for file in logged_uploads(store, "one")] == ["stored", "mix-up", "repeat"]
    assert len([file for file in store.originals.folder.rglob("*") if file.is_file()]) == 1


def test_a_correction_settles_a_mix_up_is_recorded_and_survives_another_upload(store, cases):
    uploads = [Upload(name, b"same") for name in ("1_left.jpg", "2_left.jpg")]
    for upload in uploads:
        receive(store, upload, "one")
    amend_case(store, 1, "1", "left", date(2024, 5, 6), "Me")
    assert cases()[0].mixed_up
    amend_case(store, 1, "2", "right", date(2024, 5, 6), "Me", settle_mix_up=True)
    assert [receive(store, upload, "two") for upload in uploads] == ["repeat"] * 2
    assert [(case.patient.identifier, case.eye, case.mixed_up) for case in cases()] == [("2", "right", False)]
    assert amendments(store, 1)[1].change == "patient changed from 1 to 2"


def test_each_failure_is_listed_with_its_cause_and_the_rest_go_on(store, graded):
    refuse_early(store, "film.mov", 10**10, "one")
    graded(
        {"a.png": b"", "b.png": encoded(retina())[:900], "d/.git/c": b"1", "Thumbs.db": b"2", "e": diseased()}
    )
    found = logged_uploads(store, "one")
    assert [file.upload_status for file in found] == [*["refused"] * 3, *["passed over"] * 2, "stored"]
    for file, cause in zip(found, ["larger than 500 MB", "empty", "cut short"], strict=False):
        assert cause in file.remark
    assert found[-1].case.status in ("refer", "urgent")


def test_uploads_at_once_lose_and_double_nothing(store, cases):
    uploads = [Upload(f"{number // 2}_{'LR'[number % 2]}.jpg", b"%d" % number) for number in range(30)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda upload: receive(store, upload, "one"), uploads * 2))
    assert sorted(map(len, people(cases))) == [2] * 15


def test_folders_that_each_number_from_one_are_not_merged(add, cases):
    for name in ("am/Jones/001_OS", "am/Smith/001_OD", "am/left eyes/7_L", "am/right eyes/7_R"):
        add(name)
    assert [case.patient.identifier for case in cases()] == ["001", "001 (2)", "7", "7"]


@pytest.mark.parametrize("names", [["31_l1", "31_l2", "31_r1"], ["smith_left", "smith_right"]])
def test_dropping_a_cut_short_upload_again_completes_its_patient(store, cases, names):
    uploads = [Upload(name, name.encode()) for name in names]
    announce_batch(store, "one", len(uploads))
    receive(store, uploads[0], "one")
    assert batches(store)[0].missing == len(uploads) - 1
    for upload in uploads:
        receive(store, upload, "two")
    assert people(cases) == [names]


def test_the_same_photograph_on_two_dates_is_a_mix_up(store):
    assert [receive(store, Upload(f"1_L_{year}-01-20", b"same"), "one") for year in (2024, 2025)] == [
        "stored",
        "mix-up",
    ]


def test_a_tables_picture_with_too_long_a_name_is_told_so(store):
    with pytest.raises(EntryError, match="shorten it"):
        uploaded_table(store, "0" * 16).add("眼" * 90 + ".png", b"a picture")


@pytest.mark.parametrize("batch", ["one", "two"])
@pytest.mark.parametrize(
    ("first", "second", "patients"),
    [
        (
            {"IssuerOfPatientID": "North", "PatientSex": "F"},
            {"IssuerOfPatientID": "South", "PatientSex": "M"},
            2,
        ),
        ({"IssuerOfPatientID": "North"}, {"IssuerOfPatientID": "South"}, 2),
        ({"PatientSex": "F", "PatientName": "Li^An"}, {"PatientSex": "M", "PatientName": "Li^An"}, 2),
        ({"IssuerOfPatientID": "North", "PatientSex": "F"}, {"IssuerOfPatientID": "NORTH"}, 1),
        ({"PatientName": "Li^An"}, {"PatientName": "REMOVED"}, 1),
        ({"PatientBirthDate": "19600203"}, {"PatientBirthDate": "19000101"}, 1),
        ({"PatientID": "REMOVED"}, {"PatientID": "REMOVED"}, 2),
    ],
)
def test_two_eyes_make_one_visit_only_if_their_tags_agree(store, batch, first, second, patients):
    for tags, side, sent_in in ((first, "L", "one"), (second, "R", batch)):
        content = dicom_bytes(retina(64), **{"PatientID": "1001", "ImageLaterality": side} | tags)
        receive(store, Upload(f"IM{side}0001", content), sent_in)
    assert [bool(visit.caveat) for visit in worklist(store).visits] == [patients == 2] * patients


@pytest.mark.parametrize("tags", [{"IssuerOfPatientID": "South"}, {"PatientSex": "M"}])
def test_an_id_alone_does_not_match_a_record_whose_issuer_or_sex_is_unknown(store, cases, tags):
    for batch, stated in enumerate([{}, tags]):
        receive(store, Upload("IM1", dicom_bytes(retina(64), PatientID="1001", **stated)), str(batch))
    assert [case.patient.may_be_duplicate for case in cases()] == [False, True]


def test_the_same_pixels_under_one_id_from_two_issuers_are_a_mix_up(graded):
    issuers = ("North", "South")
    (case,) = graded({name: dicom_bytes(retina(), PatientID="1", IssuerOfPatientID=name) for name in issuers})
    assert case.mixed_up


def test_only_the_first_file_of_an_upload_writes_to_announce_it(store, monkeypatch):
    announce_batch(store, "one", 2)
    monkeypatch.setattr(store, "writing", None)
    announce_batch(store, "one", 2)
    assert batches(store)[0].expected == 2


@pytest.mark.parametrize(("ahead", "believed"), [(-1, -1), (1, 1), (2, 0), (-400, 0)])
def test_an_undated_photograph_gets_its_senders_day_if_a_time_zone_explains_it(store, cases, ahead, believed):
    receive(store, Upload("1_L", b"1"), "one", store.today() + timedelta(ahead))
    assert cases()[0].taken == store.today() + timedelta(believed)
