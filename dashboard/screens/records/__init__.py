"""Draw the Records page."""
