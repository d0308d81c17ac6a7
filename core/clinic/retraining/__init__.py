"""Evaluate and retrain models on a clinic's signed cases and label tables."""
