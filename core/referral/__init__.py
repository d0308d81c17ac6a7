"""Turn a model's probabilities into a decision, with its reasons."""
