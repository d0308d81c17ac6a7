"""Run the trunk on a CPU or a GPU."""
