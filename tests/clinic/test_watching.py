import os
import shutil
import time
from types import SimpleNamespace

import numpy as np
import pytest

from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.deletion.photograph import delete_case
from posterior_pole.clinic.intake import folder_watch, watcher
from posterior_pole.clinic.intake.from_disk import files_to_import, import_file
from posterior_pole.clinic.intake.scanner import Scanner
from posterior_pole.clinic.intake.upload_log import batches, logged_uploads
from posterior_pole.clinic.intake.watched_folders import WatchedFolders
from posterior_pole.clinic.intake.watcher import PATIENCE_SECONDS, Watcher
from posterior_pole.errors import EntryError
from support import dicom_bytes, encoded, zipped


def pixels(seed):
    return np.random.default_rng(seed).integers(0, 255, (64, 64, 3), np.uint8)


def picture(seed, format="JPEG"):
    return dicom_bytes(pixels(seed)) if format == "DICOM" else encoded(pixels(seed), format)


@pytest.fixture
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("share") / "export"
    folder.mkdir()
    return folder


@pytest.fixture
def start(store, folder):
    """Start a watcher that gets no events, and return a function that lets some seconds pass for it."""

    def start(occasion=""):
        clock = SimpleNamespace(now=0)
        started = Watcher(store, folder, occasion, lambda: clock.now)

        def wait(seconds=6):
            for _ in range(seconds):
                started.step()
                clock.now += 1

        return wait

    return start


@pytest.fixture
def log(store):
    return lambda: [
        (file.name.removeprefix("export/"), file.upload_status)
        for batch in batches(store)[::-1]
        for file in logged_uploads(store, batch.key)
    ]


def test_each_file_is_taken_once_across_restarts_and_is_left_as_it_was(folder, start, log, cases):
    (folder / "1_left.jpg").write_bytes(picture(1))
    for junk in ("Thumbs.db", "list.xml", "2_left.jpg.part"):
        (folder / junk).write_bytes(picture(2))
    before = {file: file.stat()[6:] for file in folder.iterdir()}
    start()()
    (folder / "1_right.jpg").write_bytes(picture(3))
    os.utime(folder / "1_right.jpg", (1e9, 1e9))  # A copy may keep an old time.
    start()()
    start()()
    assert log() == [("1_left.jpg", "stored"), ("1_right.jpg", "stored")]
    assert len({case.patient.id for case in cases()}) == 1
    assert all(file.stat()[6:][::2] == status[::2] for file, status in before.items())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP", "DICOM", "zip"])
def test_a_file_whose_writer_pauses_is_taken_only_when_it_is_whole(store, folder, start, cases, log, format):
    whole = picture(1, "JPEG" if format == "zip" else format)
    content = zipped({"1_left.jpg": whole}) if format == "zip" else whole
    file, wait = folder / f"1_left.{format}", start()
    for length in (0, len(content) // 2):
        file.write_bytes(content[:length])
        wait(20)
        assert log() == []
    file.write_bytes(content)
    wait()
    assert [store.originals.path(case.file).read_bytes() for case in cases()] == [whole]


def test_a_file_that_stays_broken_is_stored_as_such_and_gives_way_to_its_whole(store, folder, start, cases):
    whole, wait = picture(1), start()
    (folder / "1_left.jpg").write_bytes(whole[:900])
    wait(PATIENCE_SECONDS + 5)
    assert len(cases()) == 1
    (folder / "1_left.jpg").write_bytes(whole)
    wait()
    (case,) = cases()
    assert case.patient.identifier == "1"
    assert [file.read_bytes() for file in store.originals.folder.glob("??/*")] == [whole]


def test_a_file_overwritten_with_its_size_and_time_is_taken_and_asked_about(folder, start, cases):
    file, wait = folder / "1_left.bmp", start()
    for seed in (1, 2):
        file.write_bytes(picture(seed, "BMP"))
        os.utime(file, (1e9, 1e9))
        wait()
    assert [(case.patient.identifier, case.patient.may_be_duplicate) for case in cases()] == [
        ("1", False),
        ("1 (2)", True),
    ]


def test_a_deleted_patient_neither_returns_nor_leaves_a_trace(store, folder, start, cases, log):
    (folder / "QX774412_left.jpg").write_bytes(picture(1))
    (folder / "QX774412_right.jpg").write_bytes(b"")
    (folder / "day.zip").write_bytes(zipped({"QX774412_right.jpg": picture(2)}))
    start()(PATIENCE_SECONDS + 5)
    deleted = cases()
    for patient_id in {case.patient.id for case in deleted}:
        delete_patient(store, patient_id, "Tester")

    (folder / "done").mkdir()
    shutil.move(folder / "QX774412_left.jpg", folder / "done")
    (folder / "QX774412_right.jpg").touch()
    (folder / "day.zip").write_bytes(zipped({"QX774412_right.jpg": picture(2), "5_left.jpg": picture(3)}))
    start()(PATIENCE_SECONDS + 5)
    assert log() == [("day/5_left.jpg", "stored")]
    stored = b"".join(file.read_bytes() for file in store.folder.rglob("*") if file.is_file()).lower()
    assert not any(trace.encode() in stored for trace in ["qx774412", *(case.digest for case in deleted)])


def test_only_a_person_brings_a_removed_photograph_back(store, folder, start, cases):
    def import_it():
        import_file(store, files_to_import([folder])[0], "by hand")

    (folder / "1_left.jpg").write_bytes(picture(1))
    for _ in range(2):
        import_it()
        delete_case(store, cases()[0].id, "Tester")
        start()()
        assert cases() == []
    (folder / "1_left.jpg").rename(folder / "2_left.jpg")
    start()()
    assert [case.patient.identifier for case in cases()] == ["2"]


def test_old_files_are_left_out_once_and_a_restart_misses_nothing(folder, start, log):
    (folder / "1_left.jpg").write_bytes(picture(1))
    start("first")()
    (folder / "1_left.jpg").chmod(0o400)
    (folder / "2_left.jpg").write_bytes(picture(2))
    start("first")()
    assert log() == [("2_left.jpg", "stored")]


def test_a_file_that_was_waiting_when_the_share_vanished_is_taken_when_it_is_back(folder, start, log):
    (folder / "a").mkdir()
    (folder / "a" / "1_left.jpg").write_bytes(picture(1))
    wait = start()
    wait(1)
    away = folder.rename(folder.with_name("away"))
    wait()
    away.rename(folder)
    wait()
    assert log() == [("a/1_left.jpg", "stored")]


def test_a_locked_file_is_reported_once_and_taken_when_it_is_free(folder, start, log, monkeypatch):
    def locked(file):
        raise PermissionError(13, "Permission denied")

    (folder / "1_left.jpg").write_bytes(picture(1))
    wait = start()
    with monkeypatch.context() as patch:
        patch.setattr(watcher.DiskFile, "opened", locked)
        wait(PATIENCE_SECONDS + 20)
    wait()
    assert log() == [("1_left.jpg", "refused"), ("1_left.jpg", "stored")]


def test_a_glance_finds_a_new_file_without_looking_at_the_old_ones(folder, monkeypatch):
    for number in range(1000):
        (folder / f"{number}.jpg").touch()
    (folder / "loop").symlink_to(folder)
    os.utime(folder, (1e9, 1e9))
    scanner, looked, stat = Scanner(folder), [], os.stat
    assert len(list(filter(None, scanner.sweep()))) == 1000
    (folder / "new").mkdir()
    (folder / "new" / "1_left.jpg").touch()
    monkeypatch.setattr(os, "stat", lambda path, **options: looked.append(path) or stat(path, **options))
    assert [path for path, _ in scanner.glance()] == [str(folder / "new" / "1_left.jpg")]
    assert len(looked) < 120


def test_looking_goes_on_where_the_system_refuses_to_report_changes(folder, monkeypatch):
    def refuse(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr("watchfiles.watch", refuse)
    assert next(folder_watch._hints(folder)) == set()


def test_a_folder_that_cannot_be_watched_is_refused_with_the_cause(store, folder):
    causes = {"export": "whole path", folder / "typo": "cannot be opened", store.folder.parent: "data folder"}
    for path, cause in causes.items():
        with pytest.raises(EntryError, match=cause):
            WatchedFolders(store).add(str(path), True)


@pytest.mark.slow
def test_the_setting_outlasts_a_restart_and_shows_a_share_that_comes_and_goes(store, folder, cases):
    def until(condition):
        for _ in range(600):
            if condition():
                return
            time.sleep(0.1)
        pytest.fail("It never happened.")

    with WatchedFolders(store) as folders:
        folders.add(f' "{folder}" ', True)
    with WatchedFolders(store) as folders:
        until(lambda: folders.states()[folder].searched)
        away = folder.rename(folder.with_name("away"))
        until(lambda: "cannot be reached" in folders.states()[folder].problem)
        (away / "1_left.jpg").write_bytes(picture(1))
        away.rename(folder)
        until(cases)
        assert not folders.states()[folder].problem
        folders.remove(folder)
    with WatchedFolders(store) as folders:
        assert folders.states() == {}
