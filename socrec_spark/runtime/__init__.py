"""A fitted model as arrays, and everything that it answers. Nothing here imports pyspark."""
