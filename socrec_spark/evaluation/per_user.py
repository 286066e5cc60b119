"""The one shape that metrics share: rows of (user, metric, total, weight).

A metric's value for any group of users is Σ total / Σ weight. The weight is 1 for a mean over
users, and the user's number of test pairs for a mean pooled over pairs.

Inputs may be `stacked`, so that one query measures many models; their `model` column is kept.
"""

from collections.abc import Mapping
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def stacked(models: Mapping[str, DataFrame]) -> DataFrame:
    named = (rows.withColumn("model", F.lit(model)) for model, rows in models.items())
    return reduce(DataFrame.unionByName, named)


def user_key(rows: DataFrame) -> list[str]:
    return [column for column in ("model", "user") if column in rows.columns]


def per_user(users: DataFrame, weight: Column | None = None, **totals: Column) -> DataFrame:
    """Turn a table with one row per user into one row per user and metric."""
    metrics = [
        F.struct(F.lit(metric).alias("metric"), total.cast("double").alias("total"))
        for metric, total in totals.items()
    ]
    weight = F.lit(1) if weight is None else weight
    return users.select(
        *user_key(users), F.inline(F.array(*metrics)), weight.cast("double").alias("weight")
    )
