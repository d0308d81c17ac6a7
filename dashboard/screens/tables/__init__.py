"""The Label tables page."""
