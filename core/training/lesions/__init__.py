"""Train the lesion model from photographs with masks."""
