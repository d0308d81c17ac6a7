"""Turn each amendment's sentence into fields that refer to patients, and add what merging patients needs."""

import itertools
import re
import sqlite3
import unicodedata

_LONG_ID = 6
_DROP_UNUSED_PATIENTS = """DELETE FROM patients WHERE id IN ({})
    AND NOT EXISTS (SELECT 1 FROM cases WHERE patient_id = patients.id)
    AND NOT EXISTS (SELECT 1 FROM amendments WHERE old_patient_id = patients.id)
    AND NOT EXISTS (SELECT 1 FROM amendments WHERE new_patient_id = patients.id);"""
_WHEN_LAST_CASE_GOES = f"""WHEN NOT EXISTS (SELECT 1 FROM cases WHERE patient_id = old.patient_id) BEGIN
    DELETE FROM possible_duplicates WHERE patient_id = old.patient_id OR other_id = old.patient_id;
    {_DROP_UNUSED_PATIENTS.format("old.patient_id")} END"""

SCHEMA = [
    "ALTER TABLE patients ADD COLUMN sex TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE patients ADD COLUMN issuer TEXT NOT NULL DEFAULT ''",
    """CREATE TABLE possible_duplicates (  -- It replaces patients.namesake_id, which could hold only one.
        patient_id INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
        other_id INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
        PRIMARY KEY (patient_id, other_id),
        CHECK (patient_id != other_id)
    )""",
    "CREATE INDEX possible_duplicates_by_other ON possible_duplicates (other_id)",
    """INSERT OR IGNORE INTO possible_duplicates SELECT p.id, q.id FROM patients p
        JOIN patients q ON q.id = p.namesake_id OR (q.stem = p.stem AND q.id < p.id)
        WHERE p.namesake_id IS NOT NULL""",
    """CREATE TABLE merges (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source_id INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
        target_id INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
        at TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        whole INTEGER NOT NULL,  -- It is 0 if only one photograph was moved.
        filled TEXT NOT NULL,    -- A JSON list names the details that the target took from the source.
        undone INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX merges_by_source ON merges (source_id)",
    "CREATE INDEX merges_by_target ON merges (target_id)",
    "ALTER TABLE amendments ADD COLUMN field TEXT NOT NULL DEFAULT ''",
    # A value is '' if there was none, and NULL once the patient whose ID or name it was has been deleted.
    "ALTER TABLE amendments ADD COLUMN old_value TEXT",
    "ALTER TABLE amendments ADD COLUMN new_value TEXT",
    "ALTER TABLE amendments ADD COLUMN old_patient_id INTEGER REFERENCES patients ON DELETE SET NULL",
    "ALTER TABLE amendments ADD COLUMN new_patient_id INTEGER REFERENCES patients ON DELETE SET NULL",
    "ALTER TABLE amendments ADD COLUMN merge_id INTEGER REFERENCES merges ON DELETE SET NULL",
    "CREATE INDEX amendments_by_old_patient ON amendments (old_patient_id)",
    "CREATE INDEX amendments_by_new_patient ON amendments (new_patient_id)",
    "CREATE INDEX amendments_by_merge ON amendments (merge_id)",
    "DROP TRIGGER drop_emptied_patient",
    "DROP TRIGGER drop_deserted_patient",
    f"CREATE TRIGGER drop_emptied_patient AFTER DELETE ON cases {_WHEN_LAST_CASE_GOES}",
    f"CREATE TRIGGER drop_deserted_patient AFTER UPDATE OF patient_id ON cases {_WHEN_LAST_CASE_GOES}",
    f"""CREATE TRIGGER drop_unmentioned_patients AFTER DELETE ON amendments
        BEGIN {_DROP_UNUSED_PATIENTS.format("old.old_patient_id, old.new_patient_id")} END""",
]


def migrate(database: sqlite3.Connection) -> None:
    for statement in SCHEMA:
        database.execute(statement)
    _parse_amendments(database)
    database.execute("ALTER TABLE amendments DROP COLUMN change")


class _Holders:
    """This finds who had an ID at an earlier time. IDs such as "1" and "503 (2)" are given out again."""

    def __init__(self, database: sqlite3.Connection, patients: list[sqlite3.Row]) -> None:
        self._latest: dict[str, int] = {row["key"]: row["id"] for row in patients if row["key"]}
        self._never_reused = {
            row["key"] for row in patients if row["key"] == row["stem"] and len(row["code"]) >= _LONG_ID
        }
        first_uploads = database.execute(
            "SELECT patient_id, min(julianday(b.at)) FROM cases c JOIN arrivals a ON a.case_id = c.id"
            " JOIN batches b ON b.key = a.batch GROUP BY patient_id"
        )
        self._first_upload: dict[int, float] = dict(map(tuple, first_uploads))

    def trace(self, identifier: str, at: float, otherwise: int) -> int:
        """Return the ID's latest holder, unless they came after this time. Call it for later times first."""
        key = unicodedata.normalize("NFC", " ".join(identifier.split())).casefold()
        holder = self._latest.setdefault(key, otherwise)
        if key not in self._never_reused and self._first_upload.get(holder, at) > at:
            self._latest[key] = otherwise
        return self._latest[key]


def _parse_amendments(database: sqlite3.Connection) -> None:
    """Work backwards from today's records, so that a former ID is traced to the patient who had it."""
    patients = database.execute("SELECT id, key, stem, code, name FROM patients").fetchall()
    known_values = {row[column] for row in patients for column in ("code", "name")}
    holders = _Holders(database, patients)
    patient_of_case = dict(map(tuple, database.execute("SELECT id, patient_id FROM cases")))
    query = "SELECT id, case_id, julianday(at) AS at, change FROM amendments ORDER BY id DESC"
    rows = database.execute(query).fetchall()
    for (case_id, at), saved_together in itertools.groupby(rows, lambda row: (row["case_id"], row["at"])):
        changes = {row["id"]: _parse(row["change"], known_values) for row in saved_together}
        new_patient = old_patient = patient_of_case[case_id]
        owners = {}
        for amendment_id, (field, old, _) in changes.items():
            if field == "patient":
                new_patient = old_patient
                if old:
                    old_patient = holders.trace(old, at, otherwise=new_patient)
                owners[amendment_id] = (old_patient, new_patient)
        patient_of_case[case_id] = old_patient
        for amendment_id, (field, old, new) in changes.items():
            default = (old_patient, new_patient) if field == "name" else (None, None)
            database.execute(
                "UPDATE amendments SET field = ?, old_value = ?, new_value = ?, old_patient_id = ?,"
                " new_patient_id = ? WHERE id = ?",
                [field, old, new, *owners.get(amendment_id, default), amendment_id],
            )


def _parse(change: str, known_values: set[str]) -> tuple[str, str, str]:
    """Split "FIELD changed from OLD to NEW". If a value holds " to ", prefer the split that is on record."""
    field, _, values = change.partition(" changed from ")
    splits = [(values[: gap.start()], values[gap.end() + 1 :]) for gap in re.finditer(" to(?= )", values)]
    old, new = max(splits, key=lambda split: len(known_values.intersection(split)))
    return field, "" if old == "none" else old, "" if new == "none" else new
