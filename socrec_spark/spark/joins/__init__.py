"""The `join` plan: tables as DataFrames, and each pass a join and an aggregate."""
