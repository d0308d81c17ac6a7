"""Draw the Due page."""
