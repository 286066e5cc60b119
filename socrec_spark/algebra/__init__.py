"""Weighted tables, walks and the ALS loop, in which models are written for any plan."""
