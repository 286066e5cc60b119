"""Scoring a fitted model's arrays. Nothing here imports pyspark."""
