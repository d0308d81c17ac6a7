"""Draw the Patient page."""
