"""Build a model's Bayesian heads on a backbone, and choose its default thresholds."""
