"""Update a model's heads on new cases, and compare the result with the old model."""
