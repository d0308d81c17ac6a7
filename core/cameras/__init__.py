"""Tell cameras apart, learn the dust on each one's sensor, and paint it out before grading."""
