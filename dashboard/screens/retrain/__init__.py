"""Draw the Retrain page."""
