"""Train the network that finds the disc and the fovea."""
