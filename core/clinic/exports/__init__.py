"""Write a clinic's records as letters, FHIR and DICOM files, CSV files and backups."""
