"""The formulas of the metrics, and their values inside a plan."""
