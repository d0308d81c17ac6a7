"""Grading: runtimes, posteriors and maps."""
