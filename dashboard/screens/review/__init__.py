"""Draw the Review page."""
