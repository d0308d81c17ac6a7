import os
import resource
import shutil
import signal
import sqlite3
import tempfile
from contextlib import closing, contextmanager, nullcontext, suppress
from datetime import date
from types import SimpleNamespace

import pytest
from filelock import FileLock, Timeout
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from posterior_pole import Decision, Upload
from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.deletion.photograph import delete_case
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.records.corrections import amend_case
from posterior_pole.clinic.records.signoffs import histories_of
from posterior_pole.clinic.records.visits import select_visits
from posterior_pole.clinic.review.worklist import worklist
from posterior_pole.clinic.store.connection import connect
from posterior_pole.clinic.store.database import WRITE_LOCK, Store
from posterior_pole.disk import write_atomically
from posterior_pole.errors import EntryError, StoreError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Verdict
from signing import sign_visit, visit_of

UNMENTIONED = """SELECT id FROM patients p
    WHERE NOT EXISTS (SELECT 1 FROM amendments WHERE p.id IN (old_patient_id, new_patient_id))"""
names = st.sampled_from(["1_L.jpg", "1_R.jpg", "a/1_L.jpg", "2_OD.png", "IMG_1.jpg", "../3_left"]) | st.text(
    max_size=9
).map("x{}.jpg".format)


class Clinic(RuleBasedStateMachine):
    """Whatever is done in whatever order, the store holds what a plain dictionary would."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.store, self.signoffs = Store(self.folder), {}

    def teardown(self):
        shutil.rmtree(self.folder)

    def cases(self):
        with self.store.reading() as database:
            return select_cases(database)

    def some(self, which):
        return self.cases()[which % len(self.signoffs)]

    def content(self, case):
        return self.store.originals.path(case.file).read_bytes()

    @rule(name=names, content=st.sampled_from([b"%d" % n for n in range(6)]), batch=st.sampled_from("ab"))
    def upload(self, name, content, batch):
        if receive(self.store, Upload(name, content), batch) != "passed over":
            self.signoffs.setdefault(content, [])

    @precondition(lambda self: self.signoffs)
    @rule(which=st.integers(0, 9), note=st.text(max_size=9).map(str.strip))
    def grade_and_sign(self, which, note):
        cases = visit_of(self.store, self.some(which)).cases
        with self.store.writing() as database:
            for case in cases:
                if not case.signed:
                    add_decision(database, case.id, "model", Verdict(Decision.REFER, ("why",)))
        signoff = sign_visit(self.store, cases[0], 4, note=note)
        assert visit_of(self.store, cases[0]).signed
        for case in cases:
            self.signoffs[self.content(case)].append(signoff.id)

    @precondition(lambda self: self.signoffs)
    @rule(
        which=st.integers(0, 9),
        code=st.sampled_from(["", "1", "2", "1 (2)"]),
        eye=st.sampled_from([*Eye, None]),
    )
    def amend(self, which, code, eye):
        with suppress(EntryError):
            amend_case(self.store, self.some(which).id, code, eye, date(2025, 1, 1), "Me")

    @precondition(lambda self: self.signoffs)
    @rule(which=st.integers(0, 9), whole=st.booleans())
    def delete(self, which, whole):
        case = self.some(which)
        if case.signed and not whole:
            with pytest.raises(EntryError, match="stays on record"):
                delete_case(self.store, case.id, "Me")
            return
        for one in [one for one in self.cases() if one.patient.id == case.patient.id] if whole else [case]:
            del self.signoffs[self.content(one)]
        delete_patient(self.store, case.patient.id, "Me") if whole else delete_case(self.store, case.id, "Me")

    @rule()
    def reopen(self):
        self.store = Store(self.folder)

    @invariant()
    def nothing_is_lost_doubled_or_left_behind(self):
        cases = self.cases()
        with self.store.reading() as database:
            signed, patients = histories_of(database, cases), database.execute(UNMENTIONED).fetchall()
            visits = select_visits(database)
        assert {self.content(case): [one.id for one in signed[case.id]] for case in cases} == self.signoffs
        assert (
            len(cases)
            == len(self.signoffs)
            == sum(file.is_file() for file in self.store.originals.folder.rglob("*"))
        )
        assert {one.id for one in worklist(self.store).visits} == {one.id for one in visits if one.open}
        assert {case.patient.id for case in cases} >= {row["id"] for row in patients}


TestClinic = Clinic.TestCase
TestClinic.settings = settings(max_examples=10, stateful_step_count=20)


def snapshot(folder):
    return {
        file: (file.stat().st_mode, file.is_file() and file.read_bytes())
        for file in folder.rglob("*")
        if not file.name.endswith("-shm")
    }


@pytest.mark.parametrize("crashed", [False, True])
def test_a_newer_store_is_refused_untouched(tmp_path, crashed):
    (tmp_path / "open" / "clinic").mkdir(mode=0o755, parents=True)
    with closing(sqlite3.connect(tmp_path / "open" / "clinic" / "cases.sqlite")) as newer:
        newer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE later (x); PRAGMA user_version = 99")
        shutil.copytree(tmp_path / "open", tmp_path / "crashed")
    folder = tmp_path / ("crashed" if crashed else "open")
    before = snapshot(folder)
    with pytest.raises(StoreError, match="newer release"):
        Store(folder)
    assert snapshot(folder) == before


def test_a_damaged_store_is_named(tmp_path):
    (tmp_path / "clinic").mkdir()
    (tmp_path / "clinic" / "cases.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"cases\.sqlite: it is damaged"):
        Store(tmp_path)


def test_an_emptied_database_does_not_pass_for_a_new_clinic(store, add, tmp_path):
    add("1_L.jpg")
    shutil.copytree(store.originals.folder, tmp_path / "other" / "clinic" / "photographs")
    (tmp_path / "other" / "clinic" / "cases.sqlite").touch()
    with pytest.raises(StoreError, match="lost or empty"):
        Store(tmp_path / "other")


def test_the_folder_is_private_even_after_a_careless_copy(tmp_path):
    store = Store(tmp_path / "new")
    store.folder.chmod(0o755)
    assert [one.stat().st_mode & 0o777 for one in (tmp_path / "new", Store(tmp_path / "new").folder)] == [
        0o700
    ] * 2


@contextmanager
def full_disk(_):
    """No file may grow past a kilobyte."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@contextmanager
def read_only(folder):
    user, modes = os.geteuid(), {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path in modes:
        path.chmod(0o555)
    os.seteuid(user or 65534)  # Root may write anywhere.
    try:
        yield
    finally:
        os.seteuid(user)
        for path, mode in modes.items():
            path.chmod(mode)


@pytest.mark.parametrize("trouble", [full_disk, read_only])
def test_a_disk_that_takes_nothing_is_a_clear_error_and_leaves_the_store_sound(store, add, cases, trouble):
    case = add("1_L.jpg", "routine")
    attempts = (
        lambda: receive(store, Upload("2_L.jpg", bytes(5000)), "two"),
        lambda: receive(store, Upload("3_L.jpg", b"small"), "two"),
        lambda: sign_visit(store, case),
    )
    with trouble(store.folder):
        for attempt in attempts:
            with pytest.raises(StoreError, match="check its free space and permissions"):
                attempt()
    assert cases() == [case]
    assert [file for file in store.originals.folder.rglob("*") if file.is_file()] == [
        store.originals.path(case.file)
    ]
    for attempt in attempts:
        attempt()
    assert [one.signed for one in cases()] == [True, False, False]


def test_an_upload_that_fails_half_way_leaves_no_photograph_behind(store, monkeypatch):
    monkeypatch.setattr("posterior_pole.clinic.intake.receive._log", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        receive(store, Upload("1_L.jpg", b"an eye"), "one")
    assert list(Store(store.folder.parent).originals.folder.glob("*/*")) == []


def test_a_store_that_an_upload_filled_up_still_opens(store, add, cases, monkeypatch):
    case = add("1_L.jpg")
    monkeypatch.setattr("posterior_pole.clinic.intake.receive._log", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        receive(store, Upload("2_L.jpg", b"an eye"), "one")
    with full_disk(store.folder), Store(store.folder.parent).reading() as database:
        assert select_cases(database) == [case]


@pytest.mark.parametrize(
    ("mounts", "refused"),
    [
        ([("/", "ext4"), ("{}", "nfs4")], True),
        ([("{}", "autofs"), ("{}", "cifs"), ("/", "ext4")], True),
        ([("/", "apfs"), ("{}", "fuse.sshfs")], True),
        ([("/", "nfs"), ("{}", "ext4")], False),
        ([("/", "ext4"), ("{}-other", "smbfs")], False),
    ],
)
def test_a_network_share_is_refused_even_through_a_link(tmp_path, monkeypatch, mounts, refused):
    share, link = tmp_path / "share", tmp_path / "link"
    share.mkdir()
    link.symlink_to(share)
    partitions = [SimpleNamespace(mountpoint=place.format(share), fstype=kind) for place, kind in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: partitions)
    with pytest.raises(StoreError, match="network share") if refused else nullcontext():
        Store(link)
    assert any(share.iterdir()) != refused


def test_no_other_process_may_write_during_a_commit_or_a_checkpoint(store, add, monkeypatch):
    """Two connections that write and checkpoint at once can lose a commit in SQLite before 3.51.3."""
    locked = {}

    def watched(path):
        connection = connect(path)
        connection.set_trace_callback(note)
        return connection

    def note(statement):
        if statement == "COMMIT" or "wal_checkpoint" in statement:
            with suppress(Timeout), FileLock(store.folder / WRITE_LOCK, timeout=0):
                locked[statement] = False
            locked.setdefault(statement, True)

    monkeypatch.setattr("posterior_pole.clinic.store.database.connect", watched)
    delete_case(store, add("1_L.jpg").id, "Me")
    assert locked == {"COMMIT": True, "PRAGMA wal_checkpoint(TRUNCATE)": True}


def test_macos_is_asked_to_empty_the_drives_cache(store, tmp_path, monkeypatch):
    with store.writing() as database:
        assert database.execute("PRAGMA fullfsync").fetchone()[0] == 1
    flushed = []
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        "fcntl.fcntl", lambda handle, command: flushed.append((os.fstat(handle).st_ino, command))
    )
    write_atomically(tmp_path / "file", b"content")
    assert flushed == [((tmp_path / "file").stat().st_ino, 51), (tmp_path.stat().st_ino, 51)]
