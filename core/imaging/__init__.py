"""Read photographs, check their quality, and frame them for the models."""
