"""How well top-N lists find what was held out."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.evaluation.per_user import per_user, user_key
from socrec_spark.metrics.formulas import LIST_FORMULAS, ListFormula
from socrec_spark.spark.joins.tables import SPARK


def list_quality(lists: DataFrame, truth: DataFrame, top: int) -> DataFrame:
    """Per-user `precision`, `recall`, `ndcg`, `map` and `hit_rate` of each list's first `top`.

    `lists` is (user, item, rank) and `truth` is (user, item), each pair once. Every user in
    `truth` is scored, with or without a list.
    """
    key = user_key(truth)
    listed = lists.where(F.col("rank") <= top).select(*key, "item", "rank")
    users = (
        truth.select(*key, "item")
        .join(listed, [*key, "item"], "left")
        .groupBy(*key)
        .agg(F.count("*").alias("wanted"), F.sort_array(F.collect_list("rank")).alias("hits"))
    )

    def value(formula: ListFormula) -> Column:
        gains = F.transform(
            "hits", lambda rank, before: F.lit(formula.gain(SPARK, rank, before + 1))
        )
        total = F.aggregate(gains, F.lit(0.0), lambda so_far, gain: so_far + gain)
        return total / F.lit(formula.best(SPARK, F.col("wanted"), top))

    return per_user(users, None, **{name: value(one) for name, one in LIST_FORMULAS.items()})
