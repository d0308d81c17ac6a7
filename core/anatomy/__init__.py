"""Find the optic disc and the fovea, and from them the eye and the field."""
