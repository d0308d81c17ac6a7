"""The trunk, the Bayesian heads, and a model's folder on disk."""
