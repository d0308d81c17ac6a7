"""Train models: build Bayesian heads, retrain them, and train the papers' networks."""
