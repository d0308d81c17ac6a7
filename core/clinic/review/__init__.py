"""List cases for a clinician, and record their sign-offs."""
