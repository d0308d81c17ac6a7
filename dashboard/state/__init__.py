"""Hold what all browser tabs share, and what each one remembers."""
