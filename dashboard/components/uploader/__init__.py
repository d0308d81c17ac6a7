"""Send dropped files and folders to the server, one at a time."""
