import shutil
from pathlib import Path

import pytest

from posterior_pole.cli.main import main
from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.exports.backup import back_up
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.printing import print_visit
from posterior_pole.clinic.grading.stored_models import store_model
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.retraining.datasets import SIGNED, dataset_of
from posterior_pole.clinic.retraining.label_tables import CASES, FILES, uploaded_table
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import StoreError
from signing import sign_visit
from support import diseased, retina


@pytest.fixture
def copy(tmp_path_factory):
    return tmp_path_factory.mktemp("backups") / "monday"


def test_the_copy_opens_whole_without_the_original(store, graded, copy, monkeypatch):
    case, _ = graded({"1_L": retina(), "1_R": diseased()})
    sign_visit(store, case, note="a note")
    table, labelled = uploaded_table(store, "0" * 16), dataset_of(store, SIGNED)
    table.add("set/eye.png", b"a picture")
    labelled.table["file"] = table.folder / FILES / "set/eye.png"
    labelled.save(table.folder / CASES)
    monkeypatch.setenv("POSTERIOR_POLE_HOME", str(store.folder.parent))
    assert main(["backup", str(copy)]) == 0

    expected = export_csv(store).replace(bytes(store.folder.parent), bytes(copy))
    shutil.rmtree(store.folder)
    assert export_csv(Store(copy)) == expected
    assert print_visit(Store(copy), case.id).startswith(b"%PDF")
    assert Path(dataset_of(Store(copy), "0" * 16).table["file"].iloc[0]).read_bytes() == b"a picture"
    assert copy.stat().st_mode & 0o077 == 0


def test_a_copy_is_of_one_moment_whatever_happens_meanwhile(store, add, copy):
    doomed = [add(f"{number}_L.jpg") for number in range(3)]

    def meanwhile(files, **_):
        for file in files:
            yield file
            while doomed:
                delete_patient(store, doomed.pop().patient.id, "Me")
                add(f"9{len(doomed)}_R.jpg")

    assert back_up(store, copy, meanwhile).faults == []
    with (opened := Store(copy)).reading() as database:
        cases = select_cases(database)
    assert sorted(case.patient.identifier for case in cases) == ["90", "91", "92"]
    assert set(opened.originals.folder.glob("*/*")) == {opened.originals.path(case.file) for case in cases}


def test_what_the_store_has_lost_is_named_and_the_rest_is_copied(store, add, copy, grader):
    lost, spoilt, unreadable, _ = (store.originals.path(add(f"{number}_L.jpg").file) for number in range(4))
    heads = store.folder / "models" / store_model(store, grader.model) / "heads.safetensors"
    for file in (spoilt, heads):
        file.write_bytes(b"other")
    for file in (lost, unreadable):
        file.unlink()
    unreadable.symlink_to(unreadable)
    backup = back_up(store, copy)
    assert backup.cases == 4
    assert {Path(fault.partition(": ")[0]) for fault in backup.faults} == {lost, spoilt, unreadable, heads}


def test_nothing_is_overwritten_and_a_failed_copy_does_not_pass_for_one(store, add, copy):
    add("1_L.jpg")
    for taken in (store.folder.parent, store.folder / "within"):
        with pytest.raises(StoreError, match="name a new folder"):
            back_up(store, taken)

    def failing(*_, **__):
        raise OSError(28, "No space left on device")

    with pytest.raises(StoreError, match="No space left"):
        back_up(store, copy, failing)
    assert list(copy.iterdir()) == []


def test_a_copy_that_was_killed_does_not_open_as_an_empty_clinic(store, add, copy):
    def killed(files, **_):
        shutil.copytree(copy, copy.with_name("killed"))
        return files

    add("1_L.jpg")
    back_up(store, copy, killed)
    with pytest.raises(StoreError, match="cut short"):
        Store(copy.with_name("killed"))
