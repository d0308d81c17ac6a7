"""Collect a sign-off in the browser, and send it whole."""
