CREATE TABLE cameras (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    confirmed INTEGER NOT NULL DEFAULT 0  -- Somebody has named, merged or split it.
);

-- Every profile that has been in use, so that a result's version can be looked up.
CREATE TABLE dust_profiles (
    version TEXT PRIMARY KEY,
    at TEXT NOT NULL,
    profile TEXT NOT NULL  -- JSON
);

-- A kind of picture that a camera takes. Merging cameras gives one of them several.
CREATE TABLE picture_formats (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    camera_id INTEGER NOT NULL REFERENCES cameras,
    signature TEXT NOT NULL,               -- JSON: that of its first photograph.
    since TEXT NOT NULL DEFAULT '',        -- The first day that it covers, if a camera was split by date.
    profile TEXT REFERENCES dust_profiles,
    learnt_from INTEGER NOT NULL DEFAULT 0,  -- How many of the camera's photographs there were then.
    learnt_through INTEGER NOT NULL DEFAULT 0,  -- The id of the last observation then.
    oldest INTEGER NOT NULL DEFAULT 0      -- The order of the oldest photograph that was searched.
);

-- A photograph's dark spots and vessel pattern. One that could not be read has neither format nor record.
CREATE TABLE observations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    case_id INTEGER NOT NULL UNIQUE REFERENCES cases ON DELETE CASCADE,
    format_id INTEGER REFERENCES picture_formats,
    signature TEXT,  -- JSON
    record BLOB
);
CREATE INDEX observations_by_format ON observations (format_id, case_id);

-- The profile by which the stored features, and each result, were cleaned, and the specks left out.
ALTER TABLE cases ADD COLUMN dust_profile TEXT;
ALTER TABLE cases ADD COLUMN dust_specks INTEGER;
ALTER TABLE posteriors ADD COLUMN dust_profile TEXT;
ALTER TABLE posteriors ADD COLUMN dust_specks INTEGER;
