"""Make the int8 copy of a trunk."""
