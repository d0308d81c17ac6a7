"""Collect a visit's sign-off in the browser, and send it whole."""
