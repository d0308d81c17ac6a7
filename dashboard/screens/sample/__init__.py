"""Draw what the sample clinic adds to the usual pages."""
