"""How far predicted ratings are from the true ones."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.evaluation.per_user import per_user, user_key
from socrec_spark.metrics.formulas import error_terms
from socrec_spark.spark.joins.tables import SPARK


def rating_errors(predictions: DataFrame) -> DataFrame:
    """Per-user `mae` and `rmse` from (user, item, value, prediction), pooled over pairs."""
    terms = error_terms(SPARK, F.col("prediction").cast("double"), F.col("value"))
    totals = (F.sum(term).alias(metric) for metric, term in terms.items())
    users = predictions.groupBy(*user_key(predictions)).agg(F.count("*").alias("pairs"), *totals)
    return per_user(users, F.col("pairs"), **{metric: F.col(metric) for metric in terms})
