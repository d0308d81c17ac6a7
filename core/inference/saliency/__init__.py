"""Make maps of where in a photograph a model found its evidence."""
