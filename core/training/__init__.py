"""Fitting, calibrating and choosing heads."""
