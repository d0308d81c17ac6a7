"""Draw the elements that several pages share."""
