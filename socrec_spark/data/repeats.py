"""Rows of source, target and weight that name the same pair, made into one."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.schema import Repeats

_PAIR = ["source", "target"]


def merged(rows: DataFrame, repeats: Repeats) -> DataFrame:
    weight = getattr(F, repeats)("weight").alias("weight")
    if "time" not in rows.columns:
        return rows.groupBy(_PAIR).agg(weight)
    at_once = rows.repartition(*_PAIR).groupBy(*_PAIR, "time").agg(weight)
    latest = F.max_by("weight", F.coalesce("time", F.lit(float("-inf"))))
    return at_once.groupBy(_PAIR).agg(latest.alias("weight"))
