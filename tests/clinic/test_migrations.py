import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from posterior_pole.clinic.store import upgrade
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import settings
from posterior_pole.clinic.store.upgrade import COPY, FORMAT, MIGRATIONS
from posterior_pole.errors import StoreError

OPEN = "from posterior_pole.clinic.store.database import Store; Store(sys.argv[1])"


@pytest.fixture
def old(tmp_path):
    """Return the path of a format-1 database that holds one setting."""
    path = tmp_path / "clinic" / "cases.sqlite"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            f"PRAGMA journal_mode = WAL; {MIGRATIONS[0].read_text()}; PRAGMA user_version = 1;"
            "INSERT INTO settings VALUES ('blind_share', '0.25')"
        )
    return path


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0], list(database.iterdump())


def start(folder, before=""):
    command = [sys.executable, "-c", f"import os, sys, time\n{before}\n{OPEN}", folder]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_migrations_are_numbered_without_gaps_or_repeats():
    assert [int(file.name[:4]) for file in MIGRATIONS] == list(range(1, FORMAT + 1))


def test_an_old_store_is_copied_upgraded_and_announced_once(old, tmp_path, caplog):
    before = contents(old)
    for _ in range(2):
        assert settings(Store(tmp_path)).masked_share == 0.25
    assert contents(old.with_name(COPY)) == before
    assert caplog.messages == [f"Upgrading {old} from format 1 to {FORMAT}, after copying it to {COPY}."]


def test_the_copy_is_removed_after_a_month(old, tmp_path):
    Store(tmp_path)
    month_ago = old.stat().st_mtime - 31 * 24 * 3600
    os.utime(old.with_name(COPY), (month_ago, month_ago))
    Store(tmp_path)
    assert not old.with_name(COPY).exists()


def test_a_new_store_is_neither_copied_nor_announced(store, caplog):
    assert contents(store.path)[0] == FORMAT
    assert not store.path.with_name(COPY).exists()
    assert caplog.get_records("setup") == []


@pytest.mark.parametrize("last", ["SELECT nothing FROM nowhere", "COMMIT"])
def test_a_failing_migration_undoes_those_before_it(old, tmp_path, monkeypatch, last):
    before, failing = contents(old), tmp_path / "9999_failing.sql"
    failing.write_text(f"CREATE TABLE half (done); -- A comment; it has a semicolon.\n{last}")
    monkeypatch.setattr(upgrade, "MIGRATIONS", [*MIGRATIONS, failing])
    with pytest.raises(StoreError):
        Store(tmp_path)
    assert contents(old) == before


@pytest.mark.parametrize(
    "kill",
    [
        "import pathlib; pathlib.Path.replace = lambda *_: os._exit(9)",
        "upgrade.MIGRATIONS.append(type('Last', (), {'suffix': property(lambda _: os._exit(9))})())",
    ],
    ids=["while copying", "while migrating"],
)
def test_a_killed_upgrade_changes_nothing_and_is_done_again(old, tmp_path, kill):
    before = contents(old)
    with start(tmp_path, f"from posterior_pole.clinic.store import upgrade\n{kill}") as process:
        assert process.wait() == 9
    assert contents(old) == before
    assert settings(Store(tmp_path)).masked_share == 0.25
    assert [contents(copy) for copy in list(old.parent.glob(f"{COPY}*"))] == [before]


def test_a_second_process_waits_for_the_first_to_upgrade(old, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(upgrade, "BUSY_SECONDS", 0.05)
    slow = "from posterior_pole.clinic.store import upgrade; upgrade.flush_folder = lambda _: time.sleep(0.5)"
    with start(tmp_path, slow) as first:
        assert first.stderr.readline().startswith("Upgrading")
        assert settings(Store(tmp_path)).masked_share == 0.25
        assert first.wait() == 0
    assert caplog.messages == []


def test_a_store_is_not_upgraded_under_a_running_older_release(old, tmp_path, monkeypatch):
    monkeypatch.setattr(upgrade, "BUSY_SECONDS", 0.05)
    before = contents(old)
    with closing(sqlite3.connect(old)) as idle:
        idle.execute("PRAGMA user_version").fetchall()
        with pytest.raises(StoreError, match="dashboard of an older release; stop"):
            Store(tmp_path)
    assert contents(old) == before
    assert settings(Store(tmp_path)).masked_share == 0.25


def test_no_room_for_the_copy_is_said_and_nothing_changes(old, tmp_path, monkeypatch):
    before = contents(old)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(StoreError, match=r"no room for the copy .* free 1 MB"):
        Store(tmp_path)
    assert contents(old) == before
