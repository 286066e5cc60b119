"""Where held-out things stand in a user's whole ranking.

`position` is the rank from 1 among the user's `candidates`, ties taking their middle rank.
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.evaluation.per_user import per_user, user_key
from socrec_spark.metrics import formulas


def ranking_score(positions: DataFrame) -> DataFrame:
    """Per-user `ranking_score` from (user, item, position, candidates)."""
    depth = formulas.depth(F.col("position"), F.col("candidates"))
    users = positions.groupBy(*user_key(positions)).agg(F.avg(depth).alias("depth"))
    return per_user(users, ranking_score=F.col("depth"))


def auc(positions: DataFrame) -> DataFrame:
    """Per-user `auc` from (user, position, candidates), one row for each held-out candidate.

    It is the chance that a held-out candidate beats any other, a tie counting half. A user
    whose candidates are all held out has none.
    """
    users = positions.groupBy(*user_key(positions)).agg(
        F.count("*").cast("double").alias("held_out"),
        F.sum("position").alias("positions"),
        F.max("candidates").alias("candidates"),
    )
    held_out = F.col("held_out")
    others = F.col("candidates") - held_out
    # Mann and Whitney: positions in excess of 1 + 2 + ... count the comparisons lost.
    lost = F.col("positions") - held_out * (held_out + 1) / 2
    return per_user(users.where(others > 0), auc=1 - lost / (held_out * others))
