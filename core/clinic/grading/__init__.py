"""Grade stored cases with the active model and its thresholds."""
