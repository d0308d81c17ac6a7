import sqlite3
from contextlib import closing

import pypdfium2
import pytest

from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.printing import print_visit
from posterior_pole.clinic.records.amendments import amendments, former_patients
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from posterior_pole.clinic.records.duplicates import possible_duplicates
from posterior_pole.clinic.records.merges import (
    ConfirmationNeededError,
    merge_patients,
    merges_into,
    undo_merge,
)
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.upgrade import MIGRATIONS
from signing import stored_case
from support import diseased, retina


def everything(store):
    with store.reading() as database:
        return "\n".join(database.iterdump()).lower()


def history(store, case_id):
    return [amendment.change for amendment in amendments(store, case_id)]


@pytest.mark.parametrize("keeps_a_photograph", [True, False])
@pytest.mark.parametrize("renamed_since", [True, False])
def test_deleting_a_patient_erases_them_from_a_photograph_that_was_moved(
    store, add, cases, keeps_a_photograph, renamed_since
):
    moved, other = add("Quirinus/XQ4242_left.jpg"), add("77_right.jpg").patient
    amend_patient(store, moved.patient.id, "XQ4242", "Quirinus Roth", "Me")
    amend_patient(store, other.id, "77", "Bo Wu", "Me")
    if keeps_a_photograph:
        add("Quirinus/XQ4242_right.jpg")
    amend_case(store, moved.id, "77", moved.eye, moved.taken, "Me", confirmed_patient_id=other.id)
    if keeps_a_photograph and renamed_since:
        amend_patient(store, moved.patient.id, "XQ5000", "Quirinus Rot", "Me")
    delete_patient(store, moved.patient.id, "Me")
    assert [word for word in ("xq4242", "xq5000", "quirinus") if word in everything(store)] == []
    assert [case.name for case in cases()] == ["file name deleted", "77_right.jpg"]
    assert history(store, moved.id)[-2:] == [
        "patient changed from [deleted] to 77",
        "name changed from [deleted] to Bo Wu",
    ]


def test_a_patient_who_returns_after_their_only_photograph_was_moved_is_erased_from_it(store, add):
    moved = add("XQ4242_left.jpg")
    amend_case(store, moved.id, "77", moved.eye, moved.taken, "Me")
    returned = add("XQ4242_left.jpg", batch="two").patient
    assert (returned.identifier, returned.may_be_duplicate) == ("XQ4242", False)
    delete_patient(store, returned.id, "Me")
    assert "xq4242" not in everything(store)


def test_a_later_visit_that_was_moved_away_before_it_was_merged_is_erased_too(store, add):
    first, second = add("XQ4242_left.jpg"), add("XQ4242_left.jpg", batch="two")
    amend_case(store, second.id, "77", second.eye, second.taken, "Me")
    delete_patient(store, first.patient.id, "Me")
    assert "xq4242" not in everything(store)


@pytest.mark.parametrize("deleted", [0, 1])
def test_a_record_that_may_be_the_same_persons_is_kept_and_reported(store, add, cases, deleted):
    both = add("503_left.jpg"), add("503_left.jpg", batch="two")
    deletion, kept = delete_patient(store, both[deleted].patient.id, "Me"), both[1 - deleted]
    assert deletion.possible_duplicates == [kept.patient.identifier]
    assert [case.id for case in cases()] == [kept.id]


def test_a_merge_that_was_undone_leaves_the_other_patient_their_own_file_name(store, add, cases):
    kept, deleted = add("77_left.jpg").patient, add("XQ4242_left.jpg").patient
    with pytest.raises(ConfirmationNeededError) as needed:
        amend_patient(store, kept.id, "XQ4242", "", "Me")
    merge_patients(store, needed.value.proposal, "Me")
    undo_merge(store, merges_into(store, deleted.id)[0].id, "Me")
    delete_patient(store, deleted.id, "Me")
    assert "xq4242" not in everything(store)
    assert [(case.name, case.patient) for case in cases()] == [("77_left.jpg", kept)]


def test_records_that_were_merged_into_a_patient_go_with_them(store, add):
    first, second = add("XQ4242_left.jpg"), add("XQ4242_left.jpg", batch="two")
    add("XQ4242_right.jpg", batch="two")
    amend_case(store, second.id, "77", second.eye, second.taken, "Me")
    merge_patients(store, possible_duplicates(store, second.patient)[0], "Me")
    delete_patient(store, first.patient.id, "Me")
    assert "xq4242" not in everything(store)


RELEASED_AMENDMENTS = [
    (1, "name changed from none to Quirinus to Roth"),
    (1, "name changed from Quirinus to Roth to Bo Wu"),
    (1, "patient changed from XQ4242 to 77"),
    (1, "eye changed from none to left"),
    (1, "date changed from 2025-01-02 to 2025-03-04"),
    (1, "mix-up changed from open to settled"),
    (2, "patient changed from XQ4242 to XQ5000"),
]


@pytest.fixture
def released_store(tmp_path):
    """Make a format-1 store in which a photograph was moved from a patient whose ID was then corrected."""
    (tmp_path / "clinic").mkdir()
    with closing(sqlite3.connect(tmp_path / "clinic" / "cases.sqlite")) as database, database:
        database.executescript(f"{MIGRATIONS[0].read_text('utf-8')}; PRAGMA user_version = 1")
        patients = [
            (1, "77", "77", "77", "Bo Wu", None),
            (2, "XQ5000", "xq5000", "xq5000", "Quirinus to Roth", None),
            (3, "77 (2)", "77 (2)", "77", "", None),
            (4, "77 (3)", "77 (3)", "77", "", 3),
        ]
        database.executemany("INSERT INTO patients VALUES (?, ?, ?, ?, ?, '19600203', 0.5, ?)", patients)
        database.executemany(
            "INSERT INTO cases (patient_id, name, digest, file, taken, dated, origin)"
            " VALUES (?1, ?2, ?1, ?1, '2025-03-04', 1, 'one/.')",
            enumerate(["XQ4242_left.jpg", "XQ4242_right.jpg", "77_L.jpg", "77_L.jpg"], 1),
        )
        for index, (case_id, change) in enumerate(RELEASED_AMENDMENTS):
            at = f"2025-03-04T10:00:0{min(index, 1)}+00:00"
            database.execute("INSERT INTO amendments VALUES (NULL, ?, ?, '', ?)", [case_id, at, change])
    return Store(tmp_path)


def test_released_amendments_read_as_before_and_can_be_erased(released_store):
    store = released_store
    assert [
        (case_id, change) for case_id in (1, 2) for change in history(store, case_id)
    ] == RELEASED_AMENDMENTS
    delete_patient(store, 2, "Me")
    assert [word for word in ("xq4242", "xq5000", "quirinus", "roth") if word in everything(store)] == []
    assert history(store, 1)[1:4] == [
        "name changed from [deleted] to Bo Wu",
        "patient changed from [deleted] to 77",
        "eye changed from none to left",
    ]


def test_a_released_open_question_is_offered_to_everyone_with_the_id(released_store):
    with released_store.reading() as database:
        patient = select_cases(database)[-1].patient
    assert patient.birth_date == "1960-02-03"
    assert [proposal.target.patient.id for proposal in possible_duplicates(released_store, patient)] == [1, 3]


def test_the_other_patients_pdf_and_csv_no_longer_name_the_deleted_one(store, graded):
    moved, other = graded({"XQ4242_left.png": retina(), "77_right.png": diseased()})
    amend_case(store, moved.id, "77", moved.eye, moved.taken, "Me", confirmed_patient_id=other.patient.id)

    def mentions():
        pdf = pypdfium2.PdfDocument(print_visit(store, other.id))[0].get_textpage().get_text_bounded()
        return ["XQ4242" in text for text in (pdf, export_csv(store).decode())]

    assert mentions() == [False, True]
    delete_patient(store, moved.patient.id, "Me")
    assert mentions() == [False, False]


def test_a_released_id_that_was_given_out_again_is_traced_to_whoever_had_it_then(tmp_path):
    patients = [
        (1, "MRN11111", "mrn11111"),
        (2, "MRN22222", "mrn22222"),
        (3, "503", "503"),
        (4, "503 (2)", "503"),
    ]
    changes = ["1 to MRN11111", "1 to MRN22222", "503 (2) to 503"]
    (tmp_path / "clinic").mkdir()
    with closing(sqlite3.connect(tmp_path / "clinic" / "cases.sqlite")) as database, database:
        database.executescript(f"{MIGRATIONS[0].read_text('utf-8')}; PRAGMA user_version = 1")
        database.executemany(
            "INSERT INTO patients VALUES (?1, ?2, lower(?2), ?3, '', '', 0.5, NULL)", patients
        )
        for day, name in enumerate(["1_L.jpg", "1_L.jpg", "503_L.jpg", "503_L.jpg"], 1):
            values = {"day": day, "name": name, "at": f"2025-03-0{day}T10:00:00+01:00"}
            for statement in (
                "INSERT INTO cases (patient_id, name, digest, file, taken, dated, origin)"
                " VALUES (:day, :name, :day, :day, '2025-03-04', 1, :day)",
                "INSERT INTO batches (key, at, latest) VALUES (:day, :at, :at)",
                "INSERT INTO arrivals (batch, name, fate, remark, case_id)"
                " VALUES (:day, :name, 'stored', '', :day)",
            ):
                database.execute(statement, values)
        for day, change in enumerate(changes, 1):
            row = [day, f"2025-03-0{day}T11:00:00+01:00", f"patient changed from {change}"]
            database.execute("INSERT INTO amendments VALUES (NULL, ?, ?, '', ?)", row)
    store = Store(tmp_path)
    assert [former_patients(store, case_id) for case_id in (1, 2, 3)] == [[], [], []]
    for patient_id in (2, 4):
        delete_patient(store, patient_id, "Me")
    assert [(stored_case(store, case_id).name, *history(store, case_id)) for case_id in (1, 3)] == [
        ("1_L.jpg", "patient changed from 1 to MRN11111"),
        ("503_L.jpg", "patient changed from 503 (2) to 503"),
    ]
