"""Each numbered file takes the database from the format before it to the format of its number.

A migration is `NNNN_name.sql`, or `NNNN_name.py` with a function `migrate(database)`. It runs inside the
upgrade's transaction, so it may not commit or call `executescript`. It must not rebuild the tables
`features` and `posteriors`, which can hold many gigabytes. A released migration is never edited.
"""
