"""Read label tables: CSV files, workbooks, and folders named after classes."""
