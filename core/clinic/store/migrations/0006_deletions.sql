-- Each deletion is recorded without any detail of the patient. `stage` says how far its purge has come.
CREATE TABLE deletions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    photographs INTEGER NOT NULL,
    stage TEXT NOT NULL DEFAULT 'rows deleted' CHECK (stage IN ('rows deleted', 'tables rewritten', 'purged'))
);
