"""What each job and estimator takes, checked without Spark."""
