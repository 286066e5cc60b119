"""How well top-N lists find what was held out."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.evaluation.per_user import per_user, user_key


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
    ranks, wanted = F.col("hits"), F.col("wanted")
    hits, reachable = F.size(ranks), F.least(wanted, F.lit(top))
    precisions = F.transform(ranks, lambda rank, hits_before: (hits_before + 1) / rank)
    return per_user(
        users,
        precision=hits / top,
        recall=hits / wanted,
        ndcg=_gain(ranks) / _gain(F.sequence(F.lit(1), reachable)),
        map=_sum(precisions) / reachable,
        hit_rate=hits > 0,
    )


def _gain(ranks: Column) -> Column:
    return _sum(F.transform(ranks, lambda rank: 1 / F.log2(rank + 1)))


def _sum(numbers: Column) -> Column:
    return F.aggregate(numbers, F.lit(0.0), lambda total, number: total + number)
