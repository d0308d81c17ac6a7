"""Each folder here draws one page, with the parts that only that page uses."""
