"""Read and correct the records of patients, visits and cases."""
