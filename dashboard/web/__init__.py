"""Serve the dashboard, and control who may reach it."""
