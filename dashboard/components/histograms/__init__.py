"""Draw the posterior draws of each probability as a histogram."""
