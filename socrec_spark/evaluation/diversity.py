"""Properties of all lists (user, item, rank) together. What is undefined is left out."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from socrec_spark.metrics import formulas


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
    degrees = train.groupBy("item").agg(F.count("*").alias("degree"))
    sizes = train.agg(
        F.count_distinct("user").alias("users"), F.count_distinct("item").alias("items")
    )
    known = F.when(F.col("degree").isNotNull(), F.col("lists"))
    models = (
        listings.join(degrees, "item", "left")
        .crossJoin(sizes)
        .groupBy("model")
        .agg(
            F.sum(formulas.list_pairs(F.col("full").cast("double"))).alias("pairs_sharing"),
            (F.sum("full") / top).alias("full_lists"),
            (F.count("degree") / F.max("items")).alias("coverage"),
            (F.sum(known * F.log2(F.col("users") / F.col("degree"))) / F.sum(known)).alias(
                "novelty"
            ),
        )
        .collect()
    )
    found = {}
    for row in models:
        hamming = formulas.hamming(row.pairs_sharing, row.full_lists, top)
        values = {"hamming": hamming, "coverage": row.coverage, "novelty": row.novelty}
        found[row.model] = {name: value for name, value in values.items() if value is not None}
    return found
