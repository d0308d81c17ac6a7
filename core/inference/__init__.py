"""Grade photographs: run the trunk, draw the posteriors, and make the maps."""
