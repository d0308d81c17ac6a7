"""Keep a clinic's cases, from upload through grading and sign-off to export and deletion."""
