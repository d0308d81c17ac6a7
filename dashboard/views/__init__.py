"""Each file here gives a page its address, and calls the screen that draws it."""
