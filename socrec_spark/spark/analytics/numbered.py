"""Friendships with numbers for users, as GraphFrames' algorithms want them."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.compat import context_of, unpersist_rdds_from
from socrec_spark.spark.analytics.jars import require_graphframes

CALL_SITE = "callSite.short"


@dataclass(frozen=True)
class NumberedGraph:
    # (id, user, degree). The order of ids depends on the users alone; their values do not.
    users: DataFrame
    # (src, dst), each friendship in both directions.
    edges: DataFrame
    links: int

    def keep(self, result: DataFrame) -> DataFrame:
        """A copy that outlives the graph. Spark frees it once nothing refers to it."""
        context = context_of(result.sparkSession)
        site = context.getLocalProperty(CALL_SITE)
        context.setLocalProperty(CALL_SITE, "socrec graph result")
        kept = result.localCheckpoint()
        context.setLocalProperty(CALL_SITE, site)  # type: ignore[arg-type]
        return kept


@contextmanager
def numbered(friendships: DataFrame) -> Iterator[NumberedGraph]:
    """Number (user, friend), each pair once in each direction; on exit free all that was cached.

    GraphFrames leaves RDDs and local checkpoints behind, with no handle to them. An RDD
    remembers its thread's call site, so a unique one tells ours from any other thread's.
    `collect` resets the call site: call it last.
    """
    spark = friendships.sparkSession
    require_graphframes(spark)
    context = context_of(spark)
    # Counted first, so that a cache which the caller has not filled yet stays the caller's.
    links = friendships.count() // 2
    site, callers_site = f"socrec graph {uuid.uuid4().hex}", context.getLocalProperty(CALL_SITE)
    context.setLocalProperty(CALL_SITE, site)
    try:
        pairs = friendships.select("user", "friend").localCheckpoint()
        # Sorted by hash, so that the ties which ids break favour no part of the alphabet.
        users = (
            pairs.groupBy("user")
            .agg(F.count("*").alias("degree"))
            .orderBy(F.xxhash64(F.col("user").cast("string")), "user")
            .select(F.monotonically_increasing_id().alias("id"), "user", "degree")
            .localCheckpoint()
        )
        sources = users.select("user", F.col("id").alias("src"))
        targets = users.select(F.col("user").alias("friend"), F.col("id").alias("dst"))
        edges = pairs.join(sources, "user", "inner").join(targets, "friend", "inner")
        yield NumberedGraph(users, edges.select("src", "dst").localCheckpoint(), links)
    finally:
        context.setLocalProperty(CALL_SITE, callers_site)  # type: ignore[arg-type]
        unpersist_rdds_from(spark, site)


def detached(cached: DataFrame) -> DataFrame:
    """Swap a result that GraphFrames cached for a copy that is freed with the graph."""
    try:
        return cached.localCheckpoint()
    finally:
        cached.unpersist()
