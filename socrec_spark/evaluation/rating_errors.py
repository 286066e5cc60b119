"""How far predicted ratings are from the true ones."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.evaluation.per_user import per_user, user_key


def rating_errors(predictions: DataFrame) -> DataFrame:
    """Per-user `mae` and `rmse` from (user, item, value, prediction), pooled over pairs."""
    error = F.col("prediction").cast("double") - F.col("value")
    users = predictions.groupBy(*user_key(predictions)).agg(
        F.count("*").alias("pairs"),
        F.sum(F.abs(error)).alias("absolute"),
        F.sum(error * error).alias("squared"),
    )
    return per_user(users, weight=F.col("pairs"), mae=F.col("absolute"), rmse=F.col("squared"))
