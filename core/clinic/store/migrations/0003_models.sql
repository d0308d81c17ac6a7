-- The trunk and framing that made a case's features. It is here and not beside them, where it would
-- lie behind 0.4 MB. Format 1 had one trunk.
ALTER TABLE cases ADD COLUMN extractor TEXT;
UPDATE cases SET extractor = '1c80582a' WHERE id IN (SELECT case_id FROM features);

-- Format 1 called a photograph with NaN features "not a fundus". An open one is graded again.
UPDATE cases SET extractor = NULL, stale = signoff_id IS NULL
WHERE id IN (SELECT case_id FROM posteriors WHERE instr(evidence, 'NaN'));

-- Why a model that no comparison recommends was activated.
ALTER TABLE activations ADD COLUMN reason TEXT NOT NULL DEFAULT '';

-- The version of each shipped model when the store was last opened, which shows that a release changed it.
CREATE TABLE shipped_models (
    name TEXT PRIMARY KEY,
    version TEXT NOT NULL,
    held_at INTEGER  -- The latest activation when the clinic was held on an earlier version, if it was.
);
INSERT INTO shipped_models (name, version) VALUES
    ('screening', '7ee88b8c'), ('paper-mc-dropout', '756fd364'), ('cataract-cnn', 'fe6d675a'),
    ('cataract-bcnn', 'cd1ede8f'), ('cataract-bcnn-spike-and-slab', '37126864');
