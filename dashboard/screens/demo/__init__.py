"""Draw the Demo page."""
