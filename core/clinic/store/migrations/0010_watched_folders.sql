-- Hashes of the files that have been taken from disk. They have no link to a case, and outlast its deletion.
CREATE TABLE ledger (mark INTEGER PRIMARY KEY);

CREATE TABLE watched_folders (
    path TEXT PRIMARY KEY,
    occasion TEXT NOT NULL  -- A random word if the files that were already there are left out, or else empty.
);

CREATE INDEX cases_by_name ON cases (name);
