"""Find photographs and decode them, whatever their format."""
