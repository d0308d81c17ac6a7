"""Show a photograph with zoom, pan and maps."""
