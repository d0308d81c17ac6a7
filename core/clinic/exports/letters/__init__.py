"""Write the letter that tells a patient and their doctor the result of a visit."""
