"""Grade, evaluate and retrain on DataFrames, and show results in Jupyter."""
