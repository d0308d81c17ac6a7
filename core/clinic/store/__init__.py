"""Keep a clinic's database, original photographs and settings on disk."""
