"""A clinic's cameras: which one took each case, the dust that each has, and when one needs attention."""
