"""Read the log of uploads, which says what became of each file."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from posterior_pole.clinic.records.cases import Case, select_cases
from posterior_pole.clinic.store.database import Store

STALLED = timedelta(seconds=15)
"""An incomplete upload counts as interrupted once no file has arrived for this long."""


class UploadStatus(StrEnum):
    STORED = "stored"
    REPEAT = "repeat"
    MIX_UP = "mix-up"
    REFUSED = "refused"
    PASSED_OVER = "passed over"


class Source(StrEnum):
    """This is how a batch came. Its key starts with the source and a colon, unless a browser sent it."""

    BROWSER = "browser"
    IMPORT = "import"
    WATCH = "watch"


@dataclass(frozen=True)
class LoggedUpload:
    id: int
    name: str
    upload_status: UploadStatus
    """A stored file that could not be decoded counts as `REFUSED`, and a settled mix-up as `REPEAT`."""
    remark: str
    case: Case | None


@dataclass(frozen=True)
class Batch:
    """The files that were sent together, between the times `at` and `latest`."""

    key: str
    at: datetime
    latest: datetime
    expected: int
    received: int
    number: int
    """The clinic's first upload is number 1."""

    @property
    def source(self) -> Source:
        return next((source for source in Source if self.key.startswith(f"{source}:")), Source.BROWSER)

    @property
    def missing(self) -> int:
        return max(0, self.expected - self.received)

    @property
    def arriving(self) -> bool:
        return self.missing > 0 and datetime.now().astimezone() - self.latest < STALLED


@dataclass(frozen=True)
class Progress:
    """The count of graded photographs in the uploads that are still being graded."""

    done: int
    total: int


def batches(store: Store, limit: int = 30) -> list[Batch]:
    """Return the uploads in which files arrived last, latest first."""
    with store.reading() as database:
        rows = database.execute(
            "SELECT key, at, latest, expected, received, (SELECT count(*) FROM batches WHERE id <= b.id)"
            " FROM (SELECT * FROM batches"
            "  WHERE received < expected OR EXISTS (SELECT 1 FROM arrivals WHERE batch = key)"
            "  ORDER BY julianday(latest) DESC, id DESC LIMIT ?) b ORDER BY julianday(latest) DESC, id DESC",
            [limit],
        )
        return [
            Batch(key, datetime.fromisoformat(at), datetime.fromisoformat(latest), *numbers)
            for key, at, latest, *numbers in rows
        ]


def logged_uploads(store: Store, batch: str) -> list[LoggedUpload]:
    return _select(store, "batch = ?", [batch])


def finished_uploads(store: Store, batch_prefix: str, after: int) -> list[LoggedUpload]:
    """Return the files of these batches that follow the id `after`, up to the first that awaits grading."""
    among = "a.id > ?1 AND instr(a.batch, ?2) = 1"
    with store.reading() as database:
        first_waiting = database.execute(
            f"SELECT a.id FROM arrivals a JOIN cases c ON c.id = a.case_id WHERE {among}"
            " AND c.reading_id IS NULL UNION ALL SELECT coalesce(max(id), 0) + 1 FROM arrivals ORDER BY 1",
            [after, batch_prefix],
        ).fetchone()[0]
    return _select(
        store, "a.id > ? AND a.id < ? AND instr(batch, ?) = 1", [after, first_waiting, batch_prefix]
    )


def last_upload_id(store: Store) -> int:
    with store.reading() as database:
        return int(database.execute("SELECT coalesce(max(id), 0) FROM arrivals").fetchone()[0])


def _select(store: Store, condition: str, values: list[object]) -> list[LoggedUpload]:
    with store.reading() as database:
        among = f"c.id IN (SELECT case_id FROM arrivals a WHERE {condition})"
        cases = {case.id: case for case in select_cases(database, among, values)}
        rows = database.execute(
            "SELECT a.*, r.verdict FROM arrivals a LEFT JOIN cases c ON c.id = a.case_id"
            " LEFT JOIN readings r ON r.id = c.reading_id AND r.decision = 'error'"
            f" WHERE {condition} ORDER BY a.id",
            values,
        ).fetchall()
    return [_logged_upload(row, cases.get(row["case_id"])) for row in rows]


def _logged_upload(row: sqlite3.Row, case: Case | None) -> LoggedUpload:
    status, remark = UploadStatus(row["fate"]), row["remark"]
    if row["verdict"]:
        status, remark = UploadStatus.REFUSED, json.loads(row["verdict"])["reasons"][0]
    elif status is UploadStatus.MIX_UP and row["settled"]:
        status = UploadStatus.REPEAT
    return LoggedUpload(row["id"], row["name"], status, remark, case)


def uploaded_cases(uploads: Iterable[LoggedUpload]) -> list[Case]:
    """Return the new cases that these files made."""
    return [upload.case for upload in uploads if upload.case and upload.upload_status is UploadStatus.STORED]


def conflicting_file_names(store: Store, case: Case) -> list[str]:
    """Return the files that gave this photograph another patient, eye or date, until that is settled."""
    with store.reading() as database:
        query = "SELECT name FROM arrivals WHERE case_id = ? AND fate = 'mix-up' AND NOT settled"
        return [row["name"] for row in database.execute(query, [case.id])]


def progress(store: Store) -> Progress:
    with store.reading() as database:
        return Progress(
            *database.execute(
                "SELECT count(reading_id), count(*) FROM cases WHERE id IN (SELECT case_id FROM arrivals"
                " WHERE batch IN (SELECT batch FROM arrivals WHERE case_id IN"
                " (SELECT id FROM cases WHERE reading_id IS NULL)))"
            ).fetchone()
        )


def latest_change(store: Store) -> tuple[int, ...]:
    """Return a value that changes whenever a file arrives or is graded."""
    with store.reading() as database:
        return tuple(
            database.execute(
                "SELECT (SELECT max(id) FROM arrivals), (SELECT max(id) FROM readings),"
                " (SELECT count(*) FROM cases WHERE reading_id IS NULL)"
            ).fetchone()
        )
