"""Draw the Thresholds page."""
