-- Format 1. Times are ISO 8601 with their offset. Ids are never reused, so an open tab cannot meet another case.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
);

CREATE TABLE patients (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    code TEXT NOT NULL,  -- As shown. Empty when nobody has said who this is.
    key TEXT UNIQUE,     -- The code, case-folded.
    stem TEXT,           -- The key that files give: "123" for both "123" and "123 (2)".
    name TEXT NOT NULL,
    born TEXT NOT NULL,
    lot REAL NOT NULL,   -- From 0 to 1. The patient is reviewed blind if it is under the blind share.
    namesake_id INTEGER REFERENCES patients ON DELETE SET NULL  -- May be the same person; not yet answered.
);
CREATE INDEX patients_by_stem ON patients (stem);
CREATE INDEX patients_by_namesake ON patients (namesake_id) WHERE namesake_id IS NOT NULL;

CREATE TABLE cases (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_id INTEGER NOT NULL REFERENCES patients,
    name TEXT NOT NULL,             -- As uploaded, with its folders.
    digest TEXT NOT NULL UNIQUE,    -- SHA-256 of the original.
    file TEXT NOT NULL,             -- The original, under photographs/.
    eye TEXT CHECK (eye IN ('right', 'left')),
    taken TEXT NOT NULL,
    dated INTEGER NOT NULL,         -- 0 when `taken` is only the day of upload.
    origin TEXT NOT NULL,           -- The upload and folder that it came in.
    slot TEXT,                      -- The eye and date in its name, if the name gave the patient.
    fingerprint TEXT,
    shown INTEGER NOT NULL DEFAULT 0,  -- The model's answer has been on a screen or in an export.
    reading_id INTEGER,             -- The one in force. NULL while the case waits to be graded.
    stale INTEGER NOT NULL DEFAULT 0,  -- Another model has been activated since that reading.
    signoff_id INTEGER              -- The latest.
);
CREATE INDEX cases_by_patient ON cases (patient_id);
CREATE INDEX cases_by_fingerprint ON cases (fingerprint);
CREATE INDEX cases_waiting ON cases (id) WHERE reading_id IS NULL;
CREATE INDEX cases_stale ON cases (id) WHERE stale AND signoff_id IS NULL;
CREATE INDEX cases_unsigned ON cases (patient_id) WHERE signoff_id IS NULL;

-- Files that were sent together.
CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    at TEXT NOT NULL,
    latest TEXT NOT NULL,
    expected INTEGER NOT NULL DEFAULT 0,
    received INTEGER NOT NULL DEFAULT 1
);

-- Every file that was sent, and what became of it.
CREATE TABLE arrivals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    batch TEXT NOT NULL,
    name TEXT NOT NULL,
    stem TEXT,  -- The patient, eye and date that the file itself gave.
    eye TEXT,
    taken TEXT,
    fate TEXT NOT NULL CHECK (fate IN ('stored', 'repeat', 'mix-up', 'refused', 'passed over')),
    remark TEXT NOT NULL,
    settled INTEGER NOT NULL DEFAULT 0,
    case_id INTEGER REFERENCES cases ON DELETE CASCADE
);
CREATE INDEX arrivals_by_batch ON arrivals (batch);
CREATE INDEX arrivals_by_case ON arrivals (case_id);
CREATE INDEX arrivals_unsettled ON arrivals (case_id) WHERE fate = 'mix-up' AND NOT settled;

-- What the trunk saw.
CREATE TABLE features (
    case_id INTEGER PRIMARY KEY REFERENCES cases ON DELETE CASCADE,
    placement TEXT NOT NULL,   -- JSON
    flaws TEXT NOT NULL,       -- JSON
    likeness BLOB NOT NULL,
    pooled BLOB NOT NULL,      -- Little-endian float32
    feature_map BLOB NOT NULL  -- safetensors
);

-- What a model believed.
CREATE TABLE posteriors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    case_id INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    model TEXT NOT NULL,         -- Name, method and version.
    model_folder TEXT NOT NULL,  -- Under models/.
    method TEXT NOT NULL,
    evidence TEXT NOT NULL,      -- JSON
    mean TEXT NOT NULL,          -- JSON: of the grades.
    summary TEXT NOT NULL,       -- JSON: the numbers that `grade` would write.
    draws BLOB NOT NULL          -- safetensors
);
CREATE INDEX posteriors_by_case ON posteriors (case_id);

-- What a policy made of that. A file that could not be read has neither.
CREATE TABLE readings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    case_id INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    at TEXT NOT NULL,
    model TEXT NOT NULL,    -- With the thresholds' version.
    decision TEXT NOT NULL,
    priority INTEGER NOT NULL,
    need REAL NOT NULL,
    grade INTEGER,          -- The most probable one that fits the decision.
    verdict TEXT NOT NULL,  -- JSON
    posterior_id INTEGER,
    policy TEXT             -- JSON
);
CREATE INDEX readings_by_case ON readings (case_id);

-- For a model, the latest that is not undone is in force.
CREATE TABLE thresholds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL,
    name TEXT NOT NULL,
    at TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    policy TEXT NOT NULL,  -- JSON
    undone TEXT            -- By whom, and when.
);

-- The latest that is not undone grades; with none, the shipped model does.
CREATE TABLE activations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL,
    at TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    undone TEXT
);

CREATE TABLE signoffs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    case_id INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    reading_id INTEGER NOT NULL,
    at TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    blind INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    grade INTEGER,  -- NULL when the photograph is not gradable.
    maculopathy INTEGER,
    cataract INTEGER,
    recall TEXT,
    note TEXT NOT NULL
);
CREATE INDEX signoffs_by_case ON signoffs (case_id);

-- Changes to a case's patient, eye or date.
CREATE TABLE amendments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    case_id INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    at TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    change TEXT NOT NULL
);
CREATE INDEX amendments_by_case ON amendments (case_id);

-- Originals whose case is gone, or not yet made. They are listed first and removed next,
-- so that a crash leaves none behind.
CREATE TABLE discarded (file TEXT PRIMARY KEY);

CREATE TRIGGER discard_original AFTER DELETE ON cases
BEGIN INSERT OR IGNORE INTO discarded VALUES (old.file); END;

CREATE TRIGGER drop_emptied_patient AFTER DELETE ON cases
WHEN NOT EXISTS (SELECT 1 FROM cases WHERE patient_id = old.patient_id)
BEGIN DELETE FROM patients WHERE id = old.patient_id; END;

CREATE TRIGGER drop_deserted_patient AFTER UPDATE OF patient_id ON cases
WHEN NOT EXISTS (SELECT 1 FROM cases WHERE patient_id = old.patient_id)
BEGIN DELETE FROM patients WHERE id = old.patient_id; END;

CREATE TRIGGER keep_signoffs BEFORE UPDATE ON signoffs
BEGIN SELECT RAISE(ABORT, 'a sign-off is never changed'); END;

CREATE TRIGGER keep_readings BEFORE UPDATE ON readings
BEGIN SELECT RAISE(ABORT, 'a reading is never changed'); END;

CREATE TRIGGER keep_signed_reading BEFORE UPDATE OF reading_id ON cases WHEN old.signoff_id IS NOT NULL
BEGIN SELECT RAISE(ABORT, 'a signed case keeps its reading'); END;
