"""Delete a photograph, or delete a patient from every part of the data folder."""
