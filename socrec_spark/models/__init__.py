"""One file and one class for each family of models, and their registry. No Spark, no numba."""
