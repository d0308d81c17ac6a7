"""Draw the Label tables page."""
