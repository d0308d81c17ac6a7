"""List visits for a clinician, record their sign-offs, and follow them up."""
