"""Draw the Upload page."""
