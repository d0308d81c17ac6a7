import random
import sqlite3
import subprocess
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import pytest

from posterior_pole import Upload
from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.deletion.photograph import record_deletion
from posterior_pole.clinic.exports.backup import back_up
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.intake.upload_log import logged_uploads
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from posterior_pole.clinic.records.merges import ConfirmationNeededError, merge_patients
from posterior_pole.clinic.retraining.datasets import dataset_of
from posterior_pole.clinic.retraining.label_tables import uploaded_table
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import EntryError
from posterior_pole.imaging.io.reader import read
from posterior_pole.jobs import State
from released.format_1 import TABLE, unpack
from servers import until
from support import dicom_bytes, encoded, retina


def holding(folder, *traces):
    """Return the files whose path or bytes hold a trace. Compressed tables are searched by their cells."""
    found = []
    for path in folder.rglob("*"):
        content = bytes(path.relative_to(folder))
        if path.suffix == ".parquet":
            content += pd.read_parquet(path).to_csv().encode()
        elif path.name in ("cases.sqlite", "cases.sqlite-shm"):  # Closing it here would drop SQLite's locks.
            content += subprocess.run(["cat", path], capture_output=True, check=True).stdout
        elif path.is_file() and path.name != "trunk.safetensors":
            content += path.read_bytes()
        content = content.lower()
        found += [path.name for trace in traces if trace.lower() in content]
    return sorted(set(found))


def all_cases(store):
    with store.reading() as database:
        return select_cases(database)


@pytest.fixture
def released(tmp_path):
    return Store(unpack(tmp_path / "home"))


def test_nothing_of_a_patient_stays_anywhere_in_an_upgraded_data_folder(released, tmp_path):
    store, home, before = released, released.folder.parent, all_cases(released)
    gone = before[1]
    with store.reading() as database:
        features = database.execute("SELECT * FROM features WHERE case_id = ?", [gone.id]).fetchone()
    traces = [b"QX7002", b"Formerowner", b"Venous beading", gone.digest.encode(), features["likeness"]]
    traces += [features["pooled"][:64], store.originals.path(gone.file).read_bytes()[20_000:20_064]]
    everywhere = {"before-upgrade.sqlite", "copy.jpg", "faults.txt", "labels.csv", "table.parquet"}
    assert everywhere | {"features.safetensors", "learnt.safetensors"} < set(holding(home, *traces))
    rows = dataset_of(store, TABLE)

    deletion = delete_patient(store, gone.patient.id, "Me")

    assert holding(home, *traces) == []
    assert deletion.notes == [
        f"The patient was also removed from the label table {uploaded_table(store, TABLE).name}."
    ]
    unreadable_letter = before[5]
    assert [(case.id, case.status) for case in all_cases(store)] == [
        (case.id, case.status) for case in before if case not in (gone, unreadable_letter)
    ]
    remaining = dataset_of(store, TABLE)
    assert remaining.table["patient"].tolist() == [f"T{number}" for number in range(12)]
    np.testing.assert_array_equal(remaining.features, rows.features[:12])
    assert b"Newowner" in export_csv(store)
    assert back_up(store, tmp_path / "backup").faults == []


def test_a_resized_copy_under_another_name_is_found_in_a_table(released, grader):
    table = uploaded_table(released, TABLE)
    picture = next(file for file in table.files() if file.name == "T3.jpg")
    receive(released, Upload("77_L.png", encoded(read(picture).pixels[::2, ::2])), "later")
    grade_waiting(released, grader)
    delete_patient(released, all_cases(released)[-1].patient.id, "Me")
    assert not picture.exists()
    embedded_again = dataset_of(released, TABLE)  # This needs only the stored labels, not the spreadsheet.
    assert embedded_again.unreadable == ()
    assert {f"T{number}" for number in range(12)} - set(embedded_again.table["patient"]) == {"T3"}


def test_a_cameras_observations_of_the_patient_go_too(store, graded):
    (case,) = graded({"1_L.png": retina()})
    with store.reading() as database:
        (record,) = database.execute("SELECT record FROM observations").fetchone()
    trace = record[len(record) // 2 :][:32]
    assert holding(store.folder, trace)
    delete_patient(store, case.patient.id, "Me")
    assert holding(store.folder, trace) == []


def test_a_short_id_alone_removes_nothing_from_a_table_but_is_reported(released):
    table = uploaded_table(released, TABLE)
    before = table.files()
    receive(released, Upload("T3_L.png", b"somebody else"), "later")
    deletion = delete_patient(released, all_cases(released)[-1].patient.id, "Me")
    assert (deletion.changed_tables, deletion.doubtful_tables) == ([], [table.name])
    assert table.files() == before


def test_a_table_that_was_never_read_loses_the_patient_too(store, add):
    case, table = add("AB123456_L.jpg"), uploaded_table(store, TABLE)
    table.add("set/AB123456/eye.jpg", b"another photograph")
    table.add("set/renamed.jpg", store.originals.path(case.file).read_bytes())
    table.add("set/IM0001", dicom_bytes(retina(64), PatientID="AB123456"))
    table.add("set/other.jpg", b"a stranger")
    table.add("set/labels.csv", "file;who\neye.jpg;AB123456".encode("utf-16"))
    table.job.write(State())
    with pytest.raises(EntryError, match="still being read"):
        delete_patient(store, case.patient.id, "Me")
    assert (len(table.files()), all_cases(store)) == (5, [case])

    table.job.write(State(ended=True, trouble="labels.csv, row 2: patient is 'AB123456'"))
    deletion = delete_patient(store, case.patient.id, "Me")
    assert deletion.tables_without_labels == [table.name]
    assert [file.name for file in table.files()] == ["other.jpg"]
    assert holding(store.folder, b"AB123456") == []


def test_a_dicom_file_that_was_moved_away_loses_its_tags_and_keeps_its_pixels(store, tmp_path_factory):
    tags = {"PatientID": "AB123456", "PatientName": "Quirinus^Ada", "PatientBirthDate": "19560314"}
    receive(store, Upload("IM0001", dicom_bytes(retina(64), **tags)), "one")
    (case,) = all_cases(store)
    amend_case(store, case.id, "CD777777", None, date(2025, 1, 1), "Me")
    delete_patient(store, case.patient.id, "Me")
    assert holding(store.folder, b"AB123456", b"Quirinus", b"19560314") == []
    np.testing.assert_array_equal(read(store.originals.path(all_cases(store)[0].file)).pixels, retina(64))
    assert back_up(store, tmp_path_factory.mktemp("backup")).faults == []


def test_only_the_patients_own_refused_files_leave_the_upload_log(store, add):
    others = ["44_left (1).jpg", "notes (1).txt", "12/notes.txt"]
    for name in [*others, "1/notes.txt", "1_R.jpg", "Ada Quirinus.txt"]:
        receive(store, Upload(name, b""), "one")
    patient = add("1_L.jpg").patient
    amend_patient(store, patient.id, "1", "Quirinus, Ada", "Me")
    delete_patient(store, patient.id, "Me")
    assert [upload.name for upload in logged_uploads(store, "one")] == others


def test_another_records_photograph_that_names_the_patient_is_reported(store, add):
    add("AB123456 macula.jpg", "routine")
    deletion = delete_patient(store, add("AB123456_L.jpg").patient.id, "Me")
    assert deletion.mentioning_cases == ["AB123456 macula.jpg"]


def test_an_id_that_others_also_once_had_stays_in_their_upload_log(store, add):
    for day in ("monday", "tuesday"):
        case = add(f"{day}/1_L.jpg", batch=day)
        amend_patient(store, case.patient.id, f"MRN-{day}", "", "Me")
    delete_patient(store, case.patient.id, "Me")
    assert [upload.name for upload in logged_uploads(store, "monday")] == ["monday/1_L.jpg"]


@pytest.mark.parametrize("deleted", [0, 1])
def test_a_merge_in_another_tab_stops_a_deletion_of_either_record(store, add, deleted):
    source, target = seen = add("1_L.jpg"), add("2_L.jpg")
    with pytest.raises(ConfirmationNeededError) as needed:
        amend_patient(store, source.patient.id, "2", "", "Me")
    merge_patients(store, needed.value.proposal, "Me")
    with pytest.raises(EntryError, match="changed meanwhile"):
        delete_patient(store, seen[deleted].patient.id, "Me", {seen[deleted].id})
    assert [case.patient.id for case in all_cases(store)] == [target.patient.id] * 2


def test_a_deletion_needs_a_name_and_is_recorded(store, add):
    case = add("1_L.jpg")
    with pytest.raises(EntryError, match="your name"):
        delete_patient(store, case.patient.id, " ")
    delete_patient(store, case.patient.id, "Me")
    with store.reading() as database:
        assert list(map(tuple, database.execute("SELECT reviewer, photographs FROM deletions"))) == [
            ("Me", 1)
        ]


def test_copies_that_sqlite_leaves_between_rows_are_purged_at_the_next_opening(store):
    chance = random.Random(0)
    identifiers = [f"zq{number:07}" for number in chance.sample(range(10**7), 5000)]
    gone = chance.sample(identifiers, 2500)
    with store.writing() as database:
        query = "INSERT INTO patients (code, key, stem, name, born, lot) VALUES (?1, ?1, ?1, '', '', 0.5)"
        database.executemany(query, zip(identifiers))
        database.executemany("DELETE FROM patients WHERE key = ?", zip(gone))
        record_deletion(database, "Me", 0)

    def survivors():
        with closing(sqlite3.connect(store.path)) as database:
            pages = database.serialize()
        return set(gone) & {f"zq{piece[:7].decode('latin-1')}" for piece in pages.split(b"zq")}

    assert survivors()  # SQLite's secure_delete alone leaves these.
    with Store(store.folder.parent).reading() as database:
        assert database.execute("SELECT count(*) FROM patients").fetchone()[0] == 2500
        assert database.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    assert not survivors()


def test_a_purge_keeps_the_schema_and_never_reuses_an_id(store, add):
    def schema():
        with store.reading() as database:
            return sorted(map(tuple, database.execute("SELECT name, sql FROM sqlite_schema")))

    before, case = schema(), add("1_L.jpg")
    delete_patient(store, case.patient.id, "Me")
    assert schema() == before
    assert add("2_L.jpg").id > case.id


def test_a_patient_deleted_during_a_long_read_leaves_the_disk_once_it_ends(store, add, monkeypatch):
    monkeypatch.setattr("posterior_pole.clinic.store.database.RETRY_SECONDS", 0.05)
    with store.reading() as backup:
        case = add("Kowalska_L.jpg")
        select_cases(backup)
        delete_patient(store, case.patient.id, "Me")
        add("2_L.jpg")
        assert holding(store.folder, b"Kowalska")
    until(lambda: not holding(store.folder, b"Kowalska"), seconds=20)
