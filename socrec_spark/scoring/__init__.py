"""Ids, compiled scorers and the ranker, on plain arrays. Nothing here imports pyspark."""
