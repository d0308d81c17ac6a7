"""Draw the demo and hold its controls in the browser."""
