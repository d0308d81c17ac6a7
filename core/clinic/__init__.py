"""A clinic's cases: intake, the worklist, sign-off and records."""
