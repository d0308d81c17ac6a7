"""Draw the screen on which a visit is read and signed."""
