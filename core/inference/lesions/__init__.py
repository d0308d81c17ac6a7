"""Outline the lesions in a photograph, and say how sure each one is."""
