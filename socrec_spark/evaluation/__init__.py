"""Comparing and tuning models on held-out rows."""
