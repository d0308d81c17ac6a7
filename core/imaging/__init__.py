"""From a file to the square picture that the trunk sees."""
