"""Outline lesions over a photograph, and mark its disc and fovea."""
