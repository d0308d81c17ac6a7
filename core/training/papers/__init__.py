"""Train the whole networks that the two papers describe."""
