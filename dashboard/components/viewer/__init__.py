"""Show a visit's photographs with zoom, pan, outlines and maps."""
