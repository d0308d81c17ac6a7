"""Compute what the conference demo shows. Nothing here can reach the clinic's cases."""
