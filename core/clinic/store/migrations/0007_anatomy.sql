-- The disc, fovea, eye and field that a photograph shows, as JSON. Cases graded earlier have none.
ALTER TABLE cases ADD COLUMN anatomy TEXT;
