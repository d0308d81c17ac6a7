"""Turn each key press on the Review page into at most one action."""
