"""The shape of a relationship: (user, friend), each pair once in each direction.

Weights are ignored, and users without a friend are not counted.
"""

from dataclasses import dataclass
from typing import Any

from graphframes import GraphFrame
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.algebra.tables import Table
from socrec_spark.spark.analytics.communities import propagate_labels, smallest_member
from socrec_spark.spark.analytics.numbered import NumberedGraph, detached, numbered
from socrec_spark.spark.analytics.pagerank import pagerank

_NAMED = 10


@dataclass(frozen=True)
class RelationshipProfile:
    users: int
    links: int
    density: float
    mean_degree: float
    components: int
    largest_component: int
    triangles: int


@dataclass(frozen=True)
class UserOverlap:
    """Users, by the tables that they are in."""

    both: int
    only_interactions: int
    only_social: int


def pairs_of(edges: Table) -> DataFrame:
    return edges.frame().selectExpr("source user", "target friend")


def profile_relationship(friendships: DataFrame) -> RelationshipProfile:
    with numbered(friendships) as graph:
        if graph.links == 0:
            return RelationshipProfile(0, 0, 0.0, 0.0, 0, 0, 0)
        users, components, largest, triangles = (
            _components(graph)
            .groupBy("component")
            .agg(F.count("*").alias("size"))
            .agg(F.sum("size"), F.count("*"), F.max("size"))
            .crossJoin(_triangles(graph))
            .collect()[0]
        )
    mean_degree = 2 * graph.links / users
    return RelationshipProfile(
        users, graph.links, mean_degree / (users - 1), mean_degree, components, largest, triangles
    )


def profile_users(friendships: Table) -> DataFrame:
    """(user, degree, component, pagerank, community).

    PageRank sums to 1. Components and communities are named after their smallest user id.
    """
    ranks = pagerank(friendships).frame().selectExpr("source user", "weight pagerank")
    with numbered(pairs_of(friendships)) as graph:
        users = graph.users.join(ranks, "user", "inner")
        for analysis in _components, propagate_labels:
            users = users.join(analysis(graph), "id", "inner")
        return graph.keep(
            users.select(
                "user",
                "degree",
                smallest_member("component").alias("component"),
                "pagerank",
                smallest_member("label").alias("community"),
            )
        )


def describe_users(users: DataFrame) -> dict[str, Any]:
    """From `profile_users`: users by degree, the largest communities and the most central users."""
    doublings = users.groupBy(F.length(F.bin("degree")) - 1).count().collect()
    sizes = users.groupBy("community").count()
    largest = sizes.orderBy(F.desc("count"), "community").take(_NAMED)
    # Rounded, so that the last bits of a sum do not decide between equals.
    central = users.orderBy(F.round("pagerank", 12).desc(), "user").take(_NAMED)
    return {
        "degrees": {
            f"{2**power}-{2 ** (power + 1) - 1}" if power else "1": count
            for power, count in sorted(doublings)
        },
        "communities": {"count": sizes.count(), "largest": dict(largest)},
        "central_users": [user.asDict() for user in central],
    }


def overlap(interactions: DataFrame, friendships: DataFrame) -> UserOverlap:
    active = interactions.select("user", F.lit(True).alias("active")).distinct()
    social = friendships.select("user", F.lit(True).alias("social")).distinct()
    counts = active.join(social, "user", "full").agg(
        F.count_if(F.col("active") & F.col("social")),
        F.count_if(F.col("social").isNull()),
        F.count_if(F.col("active").isNull()),
    )
    return UserOverlap(*counts.collect()[0])


def _components(graph: NumberedGraph) -> DataFrame:
    one_way = graph.edges.where(F.col("src") < F.col("dst"))
    # Its rounds grow with the logarithm of the size; GraphX takes one per step of the diameter.
    found = GraphFrame(graph.users.select("id"), one_way).connectedComponents(
        checkpointInterval=1, broadcastThreshold=-1, use_local_checkpoints=True
    )
    return detached(found)


def _triangles(graph: NumberedGraph) -> DataFrame:
    """Point each link at its busier end, which leaves every list under √(2·links) long.

    GraphFrames' `triangleCount` ships a hub's whole list of friends along each of its links.
    """

    def degree_of(end: str) -> DataFrame:
        return graph.users.select(F.col("id").alias(end), F.col("degree").alias(f"{end}_degree"))

    source, target = F.col("src_degree"), F.col("dst_degree")
    busier = (
        graph.edges.join(degree_of("src"), "src", "inner")
        .join(degree_of("dst"), "dst", "inner")
        .where((source < target) | ((source == target) & (F.col("src") < F.col("dst"))))
        .groupBy(F.col("src").alias("id"))
        .agg(F.collect_list("dst").alias("mine"))
    )
    theirs = busier.select(F.col("id").alias("friend"), F.col("mine").alias("theirs"))
    return (
        busier.select("mine", F.explode("mine").alias("friend"))
        .join(theirs, "friend", "inner")
        .agg(F.coalesce(F.sum(F.size(F.array_intersect("mine", "theirs"))), F.lit(0)))
    )
