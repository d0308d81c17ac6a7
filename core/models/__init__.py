"""Define the trunk, the Bayesian heads and the papers' networks, and load and save them."""
