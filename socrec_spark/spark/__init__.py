"""Everything that needs a SparkSession: collecting, the join plan, serving, estimators."""
