"""The Cameras page."""
