"""Label tables and the measures that score a model on them."""
