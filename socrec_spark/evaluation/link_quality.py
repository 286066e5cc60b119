"""How well a link measure finds hidden friendships."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.evaluation.list_quality import list_quality
from socrec_spark.evaluation.per_user import user_key
from socrec_spark.evaluation.ranking import auc


def link_quality(positions: DataFrame, links: DataFrame, top: int) -> DataFrame:
    """Per-user `auc`, and `precision` at `top`.

    `positions` is (user, friend, position, candidates) for every hidden friendship, from both
    ends. A user's candidates are all other users but the visible friends; those that the
    measure does not score tie at 0. `links` is (user, friend, rank).
    """
    key = user_key(positions)
    item = F.col("friend").alias("item")
    found = list_quality(links.select(*key, item, "rank"), positions.select(*key, item), top)
    return auc(positions).unionByName(found.where(F.col("metric") == "precision"))
