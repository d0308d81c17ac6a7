"""Make the visit the unit that is signed. Each earlier sign-off becomes one that covers a single photograph.

No sign-off is merged or made up, so every history stays as it was.
"""

import sqlite3
from datetime import date

from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import RETAKE, action_by_row

_LOWEST_ROW = {"routine": 0, "refer": 2, "urgent": 3}
_KEEP = "BEGIN SELECT RAISE(ABORT, 'a sign-off is never changed'); END"

TABLES = [
    "DROP TRIGGER keep_signoffs",
    "ALTER TABLE signoffs RENAME TO photograph_signoffs",
    """CREATE TABLE signoffs (  -- It belongs to its photographs, and follows them through merges.
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        reader INTEGER NOT NULL DEFAULT 1,  -- Only reader 1 signs a case. 2 is a second, independent reader.
        at TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        masked INTEGER NOT NULL,
        amended INTEGER NOT NULL,         -- It took the place of another.
        per_photograph INTEGER NOT NULL,  -- It was made before visits were signed.
        photographs INTEGER NOT NULL,     -- How many it covered, even if some have been deleted since.
        outcome TEXT NOT NULL CHECK (outcome IN ('routine', 'refer', 'urgent', 'ungradable')),
        days INTEGER NOT NULL,            -- The action is due this long after the photographs.
        interval TEXT NOT NULL,           -- The clinic's words for that.
        disagreements TEXT NOT NULL,      -- A line for each reason for a second look.
        note TEXT NOT NULL
    )""",
    "CREATE INDEX signoffs_with_disagreements ON signoffs (id) WHERE disagreements != ''",
    """CREATE TABLE signed_photographs (
        signoff_id INTEGER NOT NULL REFERENCES signoffs ON DELETE CASCADE,
        case_id INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
        reading_id INTEGER NOT NULL,
        eye TEXT NOT NULL,  -- As it was then, and '' if it was not known.
        use TEXT NOT NULL CHECK (use IN ('graded', 'superseded', 'unconfirmed', 'not fundus')),
        PRIMARY KEY (signoff_id, case_id)
    ) WITHOUT ROWID""",
    "CREATE INDEX signed_photographs_by_case ON signed_photographs (case_id)",
    """CREATE TABLE signed_eyes (
        signoff_id INTEGER NOT NULL REFERENCES signoffs ON DELETE CASCADE,
        eye TEXT NOT NULL,
        grade INTEGER,  -- NULL when the eye is not gradable.
        maculopathy INTEGER,
        cataract INTEGER,
        centre_involved INTEGER NOT NULL DEFAULT 0,
        laser_scars INTEGER NOT NULL DEFAULT 0,
        other_disease TEXT NOT NULL DEFAULT '',  -- Names, parted by spaces.
        PRIMARY KEY (signoff_id, eye)
    ) WITHOUT ROWID""",
    """CREATE TABLE second_looks (  -- The model's answer was seen, and the masked sign-off was kept.
        signoff_id INTEGER PRIMARY KEY REFERENCES signoffs ON DELETE CASCADE,
        at TEXT,  -- The first release recorded neither when nor who.
        reviewer TEXT
    )""",
    """CREATE TABLE attendances (  -- For each referral, the latest is in force.
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        signoff_id INTEGER NOT NULL REFERENCES signoffs ON DELETE CASCADE,
        at TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        seen TEXT  -- The day on which the patient was seen. NULL takes an earlier mark back.
    )""",
    "CREATE INDEX attendances_by_signoff ON attendances (signoff_id)",
    """CREATE TABLE disturbed_signoffs (  -- A photograph has moved since, so it may no longer fit its visit.
        signoff_id INTEGER PRIMARY KEY REFERENCES signoffs ON DELETE CASCADE
    )""",
]

# The first release did not store the reasons for a second look. An answer that had been shown counted as one.
_DISAGREEMENT = """CASE WHEN NOT s.blind THEN ''
    WHEN r.priority AND s.outcome != 'urgent' THEN 'The model suspects severe retinopathy.'
    WHEN r.decision = 'refer' AND s.outcome NOT IN ('refer', 'urgent') THEN 'The model would refer.'
    WHEN r.decision = 'ungradable' AND s.outcome = 'routine' THEN 'The model finds a photograph ungradable.'
    ELSE '' END"""
_OLD = "FROM photograph_signoffs s JOIN cases c ON c.id = s.case_id"
ROWS = [
    f"""INSERT INTO signoffs SELECT s.id, 1, s.at, s.reviewer, s.blind,
        s.id > (SELECT min(id) FROM photograph_signoffs WHERE case_id = s.case_id), 1, 1,
        replace(s.outcome, 'not_fundus', 'ungradable'), days_until_due(s.outcome, s.grade, c.taken, s.recall),
        coalesce(s.recall, ''), {_DISAGREEMENT}, s.note {_OLD} LEFT JOIN readings r ON r.id = s.reading_id""",
    f"""INSERT INTO signed_photographs SELECT s.id, c.id, s.reading_id, coalesce(c.eye, ''),
        iif(s.outcome = 'not_fundus', 'not fundus', 'graded') {_OLD}""",
    f"""INSERT INTO signed_eyes (signoff_id, eye, grade, maculopathy, cataract)
        SELECT s.id, coalesce(c.eye, ''), s.grade, s.maculopathy, s.cataract {_OLD}
        WHERE s.outcome != 'not_fundus'""",
    """INSERT INTO second_looks (signoff_id) SELECT s.id FROM cases c JOIN signoffs s ON s.id = c.signoff_id
        WHERE c.shown AND s.disagreements != ''""",
    "DROP TABLE photograph_signoffs",
    """UPDATE settings SET value = json_insert(value, '$[5]', '3 months', '$[6]', '1 month',
        '$[7]', json_extract(value, '$[2]'), '$[8]', '1 month') WHERE name = 'recall'""",
    # `grade` was the most probable of the grades that fit the decision. It becomes the most probable of all.
    "DROP TRIGGER keep_readings",
    """UPDATE readings SET grade = (SELECT g.key FROM posteriors p, json_each(p.mean) g
        WHERE p.id = posterior_id ORDER BY g.value DESC, g.key LIMIT 1)
        WHERE grade IS NOT NULL AND posterior_id IS NOT NULL AND decision != 'uncertain'""",
]

TRIGGERS = [
    """CREATE TRIGGER keep_readings BEFORE UPDATE ON readings
        BEGIN SELECT RAISE(ABORT, 'a reading is never changed'); END""",
    f"""CREATE TRIGGER keep_signoffs BEFORE UPDATE OF id, reader, at, reviewer, masked, amended,
        per_photograph, photographs, outcome, days, interval, disagreements ON signoffs {_KEEP}""",
    # Deleting a patient may erase a note that a moved photograph has taken to another record.
    f"CREATE TRIGGER keep_notes BEFORE UPDATE OF note ON signoffs WHEN new.note != '' {_KEEP}",
    f"CREATE TRIGGER keep_signed_eyes BEFORE UPDATE ON signed_eyes {_KEEP}",
    f"CREATE TRIGGER keep_signed_photographs BEFORE UPDATE ON signed_photographs {_KEEP}",
    """CREATE TRIGGER disturb_signoff AFTER UPDATE OF patient_id, taken, eye ON cases
        WHEN old.signoff_id IS NOT NULL
            AND (old.patient_id, old.taken, old.eye) IS NOT (new.patient_id, new.taken, new.eye)
        BEGIN INSERT OR IGNORE INTO disturbed_signoffs VALUES (old.signoff_id); END""",
    """CREATE TRIGGER drop_emptied_signoff AFTER DELETE ON signed_photographs BEGIN
        DELETE FROM signed_eyes WHERE signoff_id = old.signoff_id AND eye NOT IN
            (SELECT eye FROM signed_photographs WHERE signoff_id = old.signoff_id);
        DELETE FROM signoffs WHERE id = old.signoff_id AND NOT EXISTS
            (SELECT 1 FROM signed_photographs WHERE signoff_id = old.signoff_id); END""",
]


def migrate(database: sqlite3.Connection) -> None:
    database.create_function("days_until_due", 4, _days_until_due)
    for statement in (*TABLES, *ROWS, *TRIGGERS):
        database.execute(statement)


def _days_until_due(outcome: str, grade: int | None, taken: str, interval: str | None) -> int:
    day = date.fromisoformat(taken)
    row = max(_LOWEST_ROW[outcome], grade or 0) if outcome in _LOWEST_ROW else RETAKE
    return (action_by_row(Decision(outcome), row, day, interval or "").due - day).days
