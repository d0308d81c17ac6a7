"""The posterior-pole command."""
