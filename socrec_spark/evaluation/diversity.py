"""Properties of all lists (user, item, rank) together. What is undefined is left out."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F


def diversity(lists: DataFrame, train: DataFrame, top: int) -> dict[str, dict[str, float]]:
    """`hamming`, `coverage` and `novelty` at `top` by model, from stacked lists.

    `train` is (user, item), each pair once.
    """
    is_full = F.max("rank").over(Window.partitionBy("model", "user")) >= top
    listings = (
        lists.where(F.col("rank") <= top)
        .withColumn("is_full", is_full)
        .groupBy("model", "item")
        .agg(F.count("*").alias("lists"), F.count_if("is_full").alias("full"))
    )
    owners = train.groupBy("item").agg(F.count("*").alias("owners"))
    sizes = train.agg(
        F.count_distinct("user").alias("users"), F.count_distinct("item").alias("items")
    )
    known = F.when(F.col("owners").isNotNull(), F.col("lists"))
    models = (
        listings.join(owners, "item", "left")
        .crossJoin(sizes)
        .groupBy("model")
        .agg(
            _distance(F.col("full"), top).alias("hamming"),
            (F.count("owners") / F.max("items")).alias("coverage"),
            (F.sum(known * F.log2(F.col("users") / F.col("owners"))) / F.sum(known)).alias(
                "novelty"
            ),
        )
        .collect()
    )
    return {
        row.model: {
            name: row[name] for name in ("hamming", "coverage", "novelty") if row[name] is not None
        }
        for row in models
    }


def _distance(holders: Column, length: int) -> Column:
    """The mean of 1 - overlap / N over pairs of lists, from the number holding each item."""
    held = holders.cast("double")
    full = F.sum(held) / length
    return F.when(full > 1, 1 - F.sum(held * (held - 1)) / (length * full * (full - 1)))
