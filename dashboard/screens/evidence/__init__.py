"""Draw the Evidence page."""
