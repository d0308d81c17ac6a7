"""Write a clinic's records as PDF reports, CSV files and backups."""
