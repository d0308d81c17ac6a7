"""Draw the Worklist page."""
