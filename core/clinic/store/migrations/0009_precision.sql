-- The precision of the trunk that made a case's features, and each result's. Earlier ones have none.
ALTER TABLE cases ADD COLUMN precision TEXT;
ALTER TABLE posteriors ADD COLUMN precision TEXT;
