"""Take uploaded files into the store as cases."""
