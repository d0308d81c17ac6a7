"""Each `posterior-pole` command has a module of its name here."""
