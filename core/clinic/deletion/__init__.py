"""Delete a patient from every part of the data folder."""
